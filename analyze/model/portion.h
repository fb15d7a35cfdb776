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
    bool is_scattered; /* most of what the ranges hold is not concerned */
    bool is_unknown;   /* records were lost, and those that are left show only a part */
};

/* The pages that have any of a set of marks, in any instance. */
struct portion portion_of(const struct fact_index *index, uint32_t allocation, uint32_t marks);

/* Whether an unnamed allocation seems to be handed out in pieces that nobody has named. */
bool looks_like_pool(const struct fact_index *index, uint32_t allocation);

#endif
