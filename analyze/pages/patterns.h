/* Says how one array had each of its classes, from all that its life showed. */
#ifndef UM_PAGES_PATTERNS_H
#define UM_PAGES_PATTERNS_H

#include "analyze/pages/advised.h"
#include "analyze/pages/classes.h"

/* What a life's patterns depend on besides its own flows. */
struct surroundings {
    const struct profile *profile;
    const struct advised *prefetches; /* NULL where no call covered it */
    enum memory_kind kind;
    uint64_t page_size;
    bool shows_prefetch_calls; /* with their addresses */
};

/* How much of an array a set of its pages is. */
struct extent {
    uint64_t bytes; /* that its ranges span */
    bool is_part;
    bool is_scattered; /* most of what the ranges hold is not in the set */
};

struct extent extent_of(const struct marked_ranges *ranges, uint64_t size, enum memory_kind kind);

/* The entry of a class and leg with the most bytes, leaving out the headers' doing; may be NULL. */
const struct flow_entry *heaviest_entry(const struct life *life, enum traffic_class class,
                                        enum leg leg);

/* All but what the host's code and the process's other arrays show. */
pattern pattern_of_class(const struct life *life, enum traffic_class class,
                         const struct surroundings *surroundings);

#endif
