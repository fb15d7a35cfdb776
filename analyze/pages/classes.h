/* Gives each flow of one array its class, when the array's life has ended. */
#ifndef UM_PAGES_CLASSES_H
#define UM_PAGES_CLASSES_H

#include "analyze/pages/capacity.h"
#include "analyze/pages/census.h"
#include "analyze/pages/flows.h"

struct flow_entry {
    enum flow flow;
    pattern circumstances; /* the advice in force, BY_COUNTERS and BY_HEADERS */
    uint32_t piece;        /* the row of a named piece; 0 for the array's own */
    struct code code;
    struct tally tally;
    enum traffic_class class;
    enum leg leg;
};

/* All that happened to one allocation in one process. */
struct life {
    VECTOR(struct flow_entry) entries;
    struct census *census;
    uint64_t base, size;
    uint64_t kernel_bytes; /* as in struct fit_evidence */
    pattern accesses;
    bool shares_block;                   /* with another allocation */
    bool meets_gpu;                      /* some record or call ties it to one */
    bool is_used_pinned, is_crowded_out; /* as in struct instance */
    bool is_unsampled;
    const struct capacity *capacity;
};

#define EACH_ENTRY(entry, life)                               \
    for (struct flow_entry * (entry) = (life)->entries.items; \
         (entry) && (entry) < (life)->entries.items + (life)->entries.count; (entry)++)

/* Sets each entry's class and leg. An entry that has several classes is split. */
void classify(struct life *life);

/* Whether kernels read it in place no more often than a copy each way would for the host. */
bool does_host_take_turns(const struct life *life);

bool has_class(const struct life *life, enum traffic_class class);
struct tally life_flow(const struct life *life, enum flow flow);
struct tally life_leg(const struct life *life, enum traffic_class class, enum leg leg);

#endif
