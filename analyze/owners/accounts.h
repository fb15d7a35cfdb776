/* Figures gather on each instance while it lives, and go to the profile when its name is final. */
#ifndef UM_OWNERS_ACCOUNTS_H
#define UM_OWNERS_ACCOUNTS_H

#include "analyze/names/call_paths.h"
#include "analyze/names/regions.h"
#include "analyze/owners/advised.h"
#include "analyze/owners/burden.h"
#include "analyze/owners/extents.h"
#include "analyze/owners/instance.h"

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
    uint32_t device_slot;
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

struct accounts {
    struct catalog *catalog;
    const struct observer *observer;
    struct shortlist shortlist;
    struct interner contexts;
    VECTOR(uint32_t) plain_contexts; /* by id: the same without its detail, which facts go by */
    struct call_paths paths;
    struct extents extents;
    struct map successions; /* allocations that could have been one, for churn */
    struct advised advised;
    struct burden burden;
    struct map slices; /* by instance number: a map from address to the last residency sample */
    struct instance *unpacked[UNPACKED_MAX];
    uint32_t next_slot;
    uint64_t layout; /* changes whenever tallies move in memory */
    struct recent_tally recent[RECENT_TALLIES];
    struct tally discarded;
    bool is_paused;                 /* outside the time filter: tallies are discarded */
    uint32_t seen_in_system_memory; /* um_counter kinds */
};

/* `accounts` must be zeroed. */
void accounts_init(struct accounts *accounts, struct catalog *catalog,
                   const struct observer *observer);
void accounts_finish(struct accounts *accounts);

uint32_t accounts_context(struct accounts *accounts, struct context context);

static inline struct context context_at(struct place place, uint32_t stack) {
    return (struct context){.path = place.nesting.path,
                            .stack = stack,
                            .detail = {.region = place.nesting.region, .thread = place.thread}};
}

struct context accounts_context_of(const struct accounts *accounts, uint32_t id);

/* cause is a um_cause plus 1, or 0. */
struct cell accounts_cell(const struct accounts *accounts, struct origin origin, uint32_t cause);
struct cell accounts_cell_of(const struct accounts *accounts, struct context context,
                             uint32_t device_slot, uint32_t cause);

/* A measure's variant is a um_cause plus 1, or 0. A fact's only keeps tallies apart. */
struct tally_name {
    struct origin origin;
    uint32_t what; /* a fact or a measure */
    uint32_t variant;
};

_Static_assert(NOTED_ALLOCATION_CALLS < 1 << 7 && UM_CAUSE_COUNT < 1 << 4, "a key would overflow");

static inline uint64_t tally_key(struct origin origin, uint32_t what, uint32_t variant) {
    return (uint64_t)origin.context << 32 | origin.device_slot << 11 | what << 4 | variant;
}

static inline struct tally_name tally_name_of(uint64_t key) {
    return (struct tally_name){
        {(uint32_t)(key >> 32), (uint32_t)key >> 11}, key >> 4 & 0x7f, key & 0xf};
}

struct keyed_tally *accounts_search(struct accounts *accounts, struct instance *instance,
                                    uint64_t key);

/* It lasts until the next tally of any instance is asked for. */
static inline struct keyed_tally *accounts_entry(struct accounts *accounts,
                                                 struct instance *instance, uint64_t key) {
    struct recent_tally *const recent =
        &accounts
             ->recent[((uint32_t)key + (key >> 32) * 8 + instance->number * 5U) % RECENT_TALLIES];
    if (recent->key != key || recent->instance != instance || recent->layout != accounts->layout) {
        struct keyed_tally *const entry = accounts_search(accounts, instance, key);
        *recent = (struct recent_tally){instance, key, accounts->layout, entry};
    }
    return recent->entry;
}

/* A tally that is kept whatever the time filter. */
static inline struct tally *accounts_lasting(struct accounts *accounts, struct instance *instance,
                                             struct origin origin, uint32_t what) {
    return &accounts_entry(accounts, instance, tally_key(origin, what, 0))->tally;
}

static inline struct tally *accounts_tally(struct accounts *accounts, struct instance *instance,
                                           struct origin origin, uint32_t what, uint32_t variant) {
    return accounts->is_paused
               ? &accounts->discarded
               : &accounts_entry(accounts, instance, tally_key(origin, what, variant))->tally;
}

static inline struct tally *accounts_fact(struct accounts *accounts, struct instance *instance,
                                          struct origin origin, enum fact fact) {
    return accounts_tally(accounts, instance, origin, fact, 0);
}

static inline void accounts_note_peak(struct accounts *accounts, struct instance *instance,
                                      struct origin origin, enum fact fact, uint64_t peak) {
    tally_add(accounts_fact(accounts, instance, origin, fact),
              &(struct tally){.count = 1, .peak = peak});
}

/* The context by which another allocation's facts refer to this one; 0 for one without a name. */
uint32_t accounts_partner(struct accounts *accounts, const struct instance *instance);

static inline void accounts_relate(struct accounts *accounts, struct instance *instance,
                                   enum fact fact, uint32_t partner, const struct tally *tally) {
    tally_add(accounts_fact(accounts, instance, (struct origin){partner, 0}, fact), tally);
}

/* A number, never 0, that instances share if they would now go to one row. */
uint64_t accounts_row(struct accounts *accounts, const struct instance *instance);

/* The name that its row would have now. */
uint32_t accounts_name(struct accounts *accounts, const struct instance *instance);

/* Takes an instance's tallies away from it. The caller destroys them. */
struct tallies *accounts_take(struct accounts *accounts, struct instance *instance);

/* retirement.c */

/* Moves the figures of `parts` to the row of `whole`, and frees the parts. */
void accounts_retire(struct accounts *accounts, const struct instance *whole,
                     struct instance *const *parts, size_t count);

/* Drops a reference; the last one retires the instance. */
static inline void accounts_release(struct accounts *accounts, struct instance *instance) {
    if (--instance->references == 0)
        accounts_retire(accounts, instance, &instance, 1);
}

#endif
