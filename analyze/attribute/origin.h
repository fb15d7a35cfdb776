/* Who asked for a migration, and who waits for it. */
#ifndef UM_ATTRIBUTE_ORIGIN_H
#define UM_ATTRIBUTE_ORIGIN_H

#include "analyze/attribute/cpu_side.h"
#include "analyze/attribute/hints.h"

/* The records that serve one fault lie this close together. */
enum { COMPANION_NS = 1000000, COMPANIONS_SEARCHED = 32 };

/* A migration on its way through origin.c, migration.c and flows.c. */
struct transfer {
    struct batch batch;
    struct move move;
    struct origin origin;
    struct context_id evictor; /* from accounts_partner */
    enum side waiting;         /* the side whose fault it serves, if any */
    struct gpu_slot waiter;    /* where that is a GPU */
    bool is_by_counters;
    uint64_t owned_bytes; /* those that are not padding */
};

/* Zeroed, with the first three set, is ready. */
struct origins {
    struct scene *scene;
    struct cpu_side *cpu_side;
    struct hints *hints;
    /* The last arrival by fault or by access counters, which the driver's own prefetches go with.
     */
    uint64_t demand_block, demand_time;
    bool is_demand_by_counters;
};

/* Sets all that follows `move`, apart from owned_bytes, and move.is_staged. */
void find_origin(struct origins *origins, struct transfer *transfer);

#endif
