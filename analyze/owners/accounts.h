/* Figures gather on each instance while it lives, and go to the profile when its name is final. */
#ifndef UM_OWNERS_ACCOUNTS_H
#define UM_OWNERS_ACCOUNTS_H

#include "analyze/names/call_paths.h"
#include "analyze/names/regions.h"
#include "analyze/owners/book.h"
#include "analyze/owners/instance.h"
#include "analyze/owners/placement.h"
#include "analyze/owners/ranges.h"
#include "analyze/pages/advised.h"
#include "analyze/pages/capacity.h"

/* What flows do not need of a context. The first three are 0 unless the output shows it. */
struct detail {
    uint32_t region, kernel, thread;
    uint32_t is_outside; /* the code was called outside the recorded window */
};

/* The code that an event belongs to, as findings name it. All but the path are profile ids. */
struct context {
    uint32_t path, kernel, stack, after, partner;
    uint32_t piece; /* the row of the piece that a root holds this flow for */
    struct detail detail;
};

struct origin {
    struct context_id context;
    struct gpu_slot gpu;
};

/* Tallies that become metrics. Below them are the flows, and then the facts. */
enum measure {
    MEASURE_MIGRATION = FACT_LIMIT, /* plus a direction */
    MEASURE_SHARED_MIGRATION = MEASURE_MIGRATION + DIRECTION_COUNT,
    MEASURE_CPU_FAULT = MEASURE_SHARED_MIGRATION + DIRECTION_COUNT,
    MEASURE_GPU_FAULT, /* count: groups; bytes: faults */
    MEASURE_STALL,
    MEASURE_THRASHING,
    MEASURE_THROTTLING,
    MEASURE_REMOTE_MAP,
    MEASURE_IN_PLACE,
    NOTED_ALLOCATION_CALLS, /* count: how many had been made at an inferred range's last move */
};

_Static_assert((int)FLOW_COUNT <= (int)FACT_ALLOCATED_IN, "flows and facts share their numbers");

/* The tallies of instances that were unpacked longer ago than this many are packed again. */
enum { UNPACKED_MAX = 4096 };

enum { RECENT_BITS = 11 };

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
    VECTOR(uint32_t) plain_contexts; /* by id: the same without its detail, which flows go by */
    struct call_paths paths;
    struct book book;
    struct row_ranges ranges;
    struct capacity capacity;
    struct map host_codes; /* by stack: its enum host_code, plus 1 */
    /* By instance number, since few have these. */
    struct map advice, prefetches; /* struct advised */
    struct map censuses;
    struct map placements;
    struct instance *unpacked[UNPACKED_MAX];
    uint32_t next_slot;
    uint64_t layout; /* changes whenever tallies move in memory */
    struct recent_tally recent[1 << RECENT_BITS];
    struct tally discarded;
    /* These three are set by analyze/attribute/window.h. */
    bool is_paused; /* the event does not count, so tallies are discarded */
    bool is_closed; /* the recorded window, at this time */
    bool follows_calls;
    bool has_views;
    uint32_t seen_in_system_memory; /* um_counter kinds */
};

/* `accounts` must be zeroed. */
void accounts_init(struct accounts *accounts, struct catalog *catalog,
                   const struct observer *observer);
void accounts_finish(struct accounts *accounts);

struct context_id accounts_context(struct accounts *accounts, struct context context);

static inline struct context context_at(struct place place, uint32_t stack) {
    return (struct context){.path = place.nesting.path,
                            .stack = stack,
                            .detail = {.region = place.nesting.region,
                                       .thread = place.thread,
                                       .is_outside = place.is_outside}};
}

struct context accounts_context_of(const struct accounts *accounts, struct context_id id);

/* The code behind the event has been found, if `id` is not 0. It decides whether the event counts.
 */
static inline void accounts_follow(struct accounts *accounts, struct context_id id) {
    if (accounts->follows_calls && id.number)
        accounts->is_paused = accounts_context_of(accounts, id).detail.is_outside;
}

/* cause is a um_cause plus 1, or 0. */
struct cell accounts_cell(const struct accounts *accounts, struct origin origin, uint32_t cause);
struct cell accounts_cell_of(const struct accounts *accounts, struct context context,
                             struct gpu_slot gpu, uint32_t cause);

/* A measure's variant is a um_cause plus 1, or 0. A flow's is its circumstances, and FOR_HOST where
 * the host waited for it. Either has IS_GUESSED where it rests on a guess of a host_part. */
struct tally_name {
    struct origin origin;
    uint32_t what; /* a flow, a fact or a measure */
    uint32_t variant;
};

enum { VARIANT_BITS = 10, WHAT_BITS = 7, FOR_HOST = BY_HEADERS, IS_GUESSED = 2 * FOR_HOST };

_Static_assert(NOTED_ALLOCATION_CALLS < 1 << WHAT_BITS && IS_GUESSED < 1 << VARIANT_BITS &&
                   DEVICES_MAX < 1 << (32 - WHAT_BITS - VARIANT_BITS),
               "a key would overflow");

static inline uint64_t tally_key(struct origin origin, uint32_t what, uint32_t variant) {
    return (uint64_t)origin.context.number << 32 |
           ((origin.gpu.number << WHAT_BITS | what) << VARIANT_BITS | variant);
}

static inline struct tally_name tally_name_of(uint64_t key) {
    return (struct tally_name){
        {{(uint32_t)(key >> 32)}, {(uint32_t)key >> (WHAT_BITS + VARIANT_BITS)}},
        key >> VARIANT_BITS & ((1 << WHAT_BITS) - 1),
        key & ((1 << VARIANT_BITS) - 1)};
}

struct keyed_tally *accounts_search(struct accounts *accounts, struct instance *instance,
                                    uint64_t key);

/* It lasts until the next tally of any instance is asked for. */
static inline struct keyed_tally *accounts_entry(struct accounts *accounts,
                                                 struct instance *instance, uint64_t key) {
    struct recent_tally *const recent =
        &accounts->recent[(key + (uintptr_t)instance) * UINT64_C(0x9e3779b97f4a7c15) >>
                          (64 - RECENT_BITS)];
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

/* A flow's tally, dated now. */
static inline struct tally *accounts_flow(struct accounts *accounts, struct instance *instance,
                                          struct origin origin, enum flow flow, uint32_t variant) {
    struct tally *const tally = accounts_tally(accounts, instance, origin, flow, variant);
    tally_date(tally, accounts->catalog->process_values.kernels);
    return tally;
}

/* The context by which another allocation's flows refer to this one; 0 for one without a name. */
struct context_id accounts_partner(struct accounts *accounts, const struct instance *instance);

/* These make it if it is absent. */
struct placement *accounts_placement(struct accounts *accounts, struct instance *instance);
struct advised *accounts_advised(struct map *by_instance, const struct instance *root);

/* NULL where it has none. */
static inline const struct placement *accounts_known_placement(const struct accounts *accounts,
                                                               const struct instance *instance) {
    return instance->has_placement ? map_get(&accounts->placements, instance->number).pointer
                                   : NULL;
}

/* The advice that is in force on some of a range. */
static inline uint32_t accounts_advice(const struct accounts *accounts, const struct instance *root,
                                       uint64_t base, uint64_t end) {
    return root->has_advice ? (uint32_t)advised_kinds(
                                  map_get(&accounts->advice, root->number).pointer, base, end)
                            : 0;
}

/* A number, never 0, that instances share if they would now go to one row. */
uint64_t accounts_row(struct accounts *accounts, const struct instance *instance);

/* The name that its row would have now. */
uint32_t accounts_name(struct accounts *accounts, const struct instance *instance);

/* Takes an instance's tallies away from it. The caller destroys them. */
struct tallies *accounts_take(struct accounts *accounts, struct instance *instance);

#endif
