/* Books the flows of one owner's part of a migration. */
#ifndef UM_ATTRIBUTE_FLOWS_H
#define UM_ATTRIBUTE_FLOWS_H

#include "analyze/attribute/origin.h"

/* Zeroed, with the first two set, is ready. */
struct flow_keeper {
    struct scene *scene;
    const struct hints *hints;
    uint32_t step, step_arrays; /* the last kernel that fetched arrays, and how many */
    bool has_evicted;
};

void weigh_scarce_room(struct flow_keeper *keeper, const struct transfer *transfer);

/* Comes before the page table sees the migration, and after scene->owners has split it. */
static inline void weigh_room(struct flow_keeper *keeper, const struct transfer *transfer) {
    if (keeper->has_evicted || transfer->move.cause == UM_CAUSE_EVICTION)
        weigh_scarce_room(keeper, transfer);
}

/* For one of scene->owners.parts, under the advice that is in force on it. */
void add_flows(struct flow_keeper *keeper, const struct transfer *transfer, size_t index,
               uint32_t advice, struct flows *flows);

#endif
