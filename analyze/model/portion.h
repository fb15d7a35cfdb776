/* The parts of an allocation that something is about. */
#ifndef UM_MODEL_PORTION_H
#define UM_MODEL_PORTION_H

#include "analyze/model/fact_index.h"

enum { PORTION_RANGES_MAX = 8 };

struct byte_range {
    uint64_t offset, bytes;
};

/* Zeroed is all of the allocation. */
struct portion {
    struct byte_range ranges[PORTION_RANGES_MAX]; /* the largest share first */
    size_t count;                                 /* 0 where the offsets are not known */
    uint64_t bytes;
    bool is_scattered; /* less than half of the ranges' bytes are concerned */
};

/* The pages that are in some sets, in any instance that gave ranges. `sets` has a bit for each. */
struct portion portion_of(const struct fact_index *index, uint32_t allocation, uint32_t sets);

/* The ranges of both. */
struct portion portions_join(const struct portion *a, const struct portion *b);

/* Whether an unnamed allocation seems to be handed out in pieces that nobody has named. */
bool looks_like_pool(const struct fact_index *index, uint32_t allocation);

#endif
