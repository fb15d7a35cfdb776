/* Figures gather on each instance while it lives, and go to the profile when its name is final. */
#ifndef UM_ATTRIBUTE_LEDGER_H
#define UM_ATTRIBUTE_LEDGER_H

#include "analyze/attribute/catalog.h"
#include "analyze/attribute/instance.h"

/* The code that an event belongs to. Profile ids, apart from the thread. */
struct context {
    uint32_t region, kernel, stack, thread, partner;
};

struct origin {
    uint32_t context; /* 0 is nowhere */
    uint32_t device;  /* a catalog slot */
};

/* Tallies that become metrics. Those below them are facts. */
enum measure {
    MEASURE_MIGRATION = FACT_LIMIT, /* plus a direction */
    MEASURE_SHARED_MIGRATION = MEASURE_MIGRATION + DIRECTION_COUNT,
    MEASURE_CPU_FAULT = MEASURE_SHARED_MIGRATION + DIRECTION_COUNT,
    MEASURE_GPU_FAULT, /* count: groups; bytes: faults */
    MEASURE_STALL,
    MEASURE_THRASHING,
    MEASURE_THROTTLING,
    MEASURE_REMOTE_MAP,
};

struct ledger {
    struct catalog *catalog;
    const struct observer *observer;
    struct interner contexts;
    struct context last_context;
    uint32_t last_context_id;
    struct map successions; /* allocations that could have been one, for churn */
    struct tally discarded;
    bool is_paused;                 /* outside the time filter: tallies are discarded */
    uint32_t seen_in_system_memory; /* um_counter kinds */
};

void ledger_init(struct ledger *ledger, struct catalog *catalog, const struct observer *observer);
void ledger_finish(struct ledger *ledger);

uint32_t ledger_context(struct ledger *ledger, struct context context);
struct context ledger_context_of(const struct ledger *ledger, uint32_t id);

/* cause is a um_cause plus 1, or 0. */
struct cell ledger_cell(const struct ledger *ledger, struct origin origin, uint32_t cause);

static inline uint64_t tally_key(struct origin origin, uint32_t what, uint32_t cause) {
    return (uint64_t)origin.context << 32 | origin.device << 16 | what << 4 | cause;
}

/* It lasts until the instance's next tally is asked for. */
static inline struct tally *ledger_tally(struct ledger *ledger, struct instance *instance,
                                         struct origin origin, uint32_t what, uint32_t cause) {
    return ledger->is_paused
               ? &ledger->discarded
               : tallies_get(&usage_of(instance)->tallies, tally_key(origin, what, cause));
}

/* A fact that is kept whatever the time filter. */
static inline struct tally *ledger_lasting_fact(struct instance *instance, struct origin origin,
                                                enum fact fact) {
    return tallies_get(&usage_of(instance)->tallies, tally_key(origin, fact, 0));
}

static inline struct tally *ledger_fact(struct ledger *ledger, struct instance *instance,
                                        struct origin origin, enum fact fact) {
    return ledger_tally(ledger, instance, origin, fact, 0);
}

/* The name that its row would have now. */
uint32_t ledger_name(struct ledger *ledger, const struct instance *instance);

/* Drops a reference; the last one retires the instance. */
void ledger_release(struct ledger *ledger, struct instance *instance);

/* Moves the figures of `parts` to the row of `whole`, and frees the parts. */
void ledger_retire(struct ledger *ledger, const struct instance *whole,
                   struct instance *const *parts, size_t count);

#endif
