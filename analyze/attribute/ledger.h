/* Figures gather on each instance while it lives, and go to the profile when its name is final. */
#ifndef UM_ATTRIBUTE_LEDGER_H
#define UM_ATTRIBUTE_LEDGER_H

#include "analyze/attribute/advice.h"
#include "analyze/attribute/call_paths.h"
#include "analyze/attribute/crowd.h"
#include "analyze/attribute/extents.h"
#include "analyze/attribute/instance.h"
#include "analyze/attribute/regions.h"

/* What only cells need of a context. Each is 0 unless the output shows it. */
struct detail {
    uint32_t region, kernel, thread;
};

/* The code that an event belongs to, as findings name it. All but the path are profile ids. */
struct context {
    uint32_t path, kernel, stack, partner;
    uint32_t piece; /* the row of the piece that a root holds this fact for */
    struct detail detail;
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
    /* These two only keep a number for a root. */
    NOTED_FIRST_TOUCH,      /* bytes: its share of the blocks first touched on a GPU */
    NOTED_ALLOCATION_CALLS, /* count: how many had been made at an inferred range's last move */
};

/* The tallies of instances that were unpacked longer ago than this many are packed again. */
enum { UNPACKED_MAX = 4096 };

enum { RECENT_TALLIES = 1024 };

struct recent_tally {
    const struct instance *instance;
    uint64_t key;
    uint64_t layout;
    struct keyed_tally *entry;
};

struct ledger {
    struct catalog *catalog;
    const struct observer *observer;
    struct shortlist shortlist;
    struct interner contexts;
    VECTOR(uint32_t) plain_contexts; /* by id: the same without its detail, which facts go by */
    struct call_paths paths;
    struct extents extents;
    struct map successions; /* allocations that could have been one, for churn */
    struct advice advice;
    struct map slices; /* by ordinal: a map from address to the last residency sample */
    struct instance *unpacked[UNPACKED_MAX];
    uint32_t next_slot;
    uint64_t layout; /* changes whenever tallies move in memory */
    struct recent_tally recent[RECENT_TALLIES];
    struct tally discarded;
    bool is_paused;                 /* outside the time filter: tallies are discarded */
    uint32_t seen_in_system_memory; /* um_counter kinds */
};

/* `ledger` must be zeroed. */
void ledger_init(struct ledger *ledger, struct catalog *catalog, const struct observer *observer);
void ledger_finish(struct ledger *ledger);

uint32_t ledger_context(struct ledger *ledger, struct context context);

static inline struct context context_at(struct place place, uint32_t stack) {
    return (struct context){.path = place.nesting.path,
                            .stack = stack,
                            .detail = {.region = place.nesting.region, .thread = place.thread}};
}

struct context ledger_context_of(const struct ledger *ledger, uint32_t id);

/* cause is a um_cause plus 1, or 0. */
struct cell ledger_cell(const struct ledger *ledger, struct origin origin, uint32_t cause);
struct cell ledger_cell_of(const struct ledger *ledger, struct context context, uint32_t device,
                           uint32_t cause);

/* A measure's variant is a um_cause plus 1, or 0. A fact's only keeps tallies apart. */
struct tally_name {
    struct origin origin;
    uint32_t what; /* a fact or a measure */
    uint32_t variant;
};

_Static_assert(NOTED_ALLOCATION_CALLS < 1 << 7 && UM_CAUSE_COUNT < 1 << 4, "a key would overflow");

static inline uint64_t tally_key(struct origin origin, uint32_t what, uint32_t variant) {
    return (uint64_t)origin.context << 32 | origin.device << 11 | what << 4 | variant;
}

static inline struct tally_name tally_name_of(uint64_t key) {
    return (struct tally_name){
        {(uint32_t)(key >> 32), (uint32_t)key >> 11}, key >> 4 & 0x7f, key & 0xf};
}

struct keyed_tally *ledger_search(struct ledger *ledger, struct instance *instance, uint64_t key);

/* It lasts until the next tally of any instance is asked for. */
static inline struct keyed_tally *ledger_entry(struct ledger *ledger, struct instance *instance,
                                               uint64_t key) {
    struct recent_tally *const recent =
        &ledger
             ->recent[((uint32_t)key + (key >> 32) * 8 + instance->ordinal * 5U) % RECENT_TALLIES];
    if (recent->key != key || recent->instance != instance || recent->layout != ledger->layout) {
        struct keyed_tally *const entry = ledger_search(ledger, instance, key);
        *recent = (struct recent_tally){instance, key, ledger->layout, entry};
    }
    return recent->entry;
}

/* A tally that is kept whatever the time filter. */
static inline struct tally *ledger_lasting(struct ledger *ledger, struct instance *instance,
                                           struct origin origin, uint32_t what) {
    return &ledger_entry(ledger, instance, tally_key(origin, what, 0))->tally;
}

static inline struct tally *ledger_tally(struct ledger *ledger, struct instance *instance,
                                         struct origin origin, uint32_t what, uint32_t variant) {
    return ledger->is_paused
               ? &ledger->discarded
               : &ledger_entry(ledger, instance, tally_key(origin, what, variant))->tally;
}

static inline struct tally *ledger_fact(struct ledger *ledger, struct instance *instance,
                                        struct origin origin, enum fact fact) {
    return ledger_tally(ledger, instance, origin, fact, 0);
}

static inline void ledger_note_peak(struct ledger *ledger, struct instance *instance,
                                    struct origin origin, enum fact fact, uint64_t peak) {
    tally_add(ledger_fact(ledger, instance, origin, fact),
              &(struct tally){.count = 1, .peak = peak});
}

/* The context by which another allocation's facts refer to this one; 0 for one without a name. */
uint32_t ledger_partner(struct ledger *ledger, const struct instance *instance);

static inline void ledger_relate(struct ledger *ledger, struct instance *instance, enum fact fact,
                                 uint32_t partner, const struct tally *tally) {
    tally_add(ledger_fact(ledger, instance, (struct origin){partner, 0}, fact), tally);
}

/* A number, never 0, that instances share if they would now go to one row. */
uint64_t ledger_row(struct ledger *ledger, const struct instance *instance);

/* The name that its row would have now. */
uint32_t ledger_name(struct ledger *ledger, const struct instance *instance);

/* Takes an instance's tallies away from it. The caller destroys them. */
struct tallies *ledger_take(struct ledger *ledger, struct instance *instance);

/* retirement.c */

/* Moves the figures of `parts` to the row of `whole`, and frees the parts. */
void ledger_retire(struct ledger *ledger, const struct instance *whole,
                   struct instance *const *parts, size_t count);

/* Drops a reference; the last one retires the instance. */
static inline void ledger_release(struct ledger *ledger, struct instance *instance) {
    if (--instance->references > 0)
        return;
    if (instance->is_crowd)
        crowd_retire(ledger, crowd_of(instance));
    else
        ledger_retire(ledger, instance, &instance, 1);
}

#endif
