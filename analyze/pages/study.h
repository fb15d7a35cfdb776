/* What the patterns of one class of one life are found from. */
#ifndef UM_PAGES_STUDY_H
#define UM_PAGES_STUDY_H

#include "analyze/pages/advised.h"
#include "analyze/pages/life.h"

/* What a life's patterns depend on besides its own flows. */
struct surroundings {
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

struct study {
    const struct life *life;
    enum traffic_class class;
    const struct surroundings *around;
    const struct marked_ranges *pages; /* NULL for all */
    struct extent extent;
};

static inline uint64_t leg_bytes(const struct study *study, enum leg leg) {
    return life_leg(study->life, study->class, leg).bytes;
}

static inline uint64_t flow_bytes(const struct study *study, enum flow flow) {
    return life_flow(study->life, flow).bytes;
}

#endif
