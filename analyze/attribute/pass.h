/* The state of a pass, and the handlers that share it. */
#ifndef UM_ATTRIBUTE_PASS_H
#define UM_ATTRIBUTE_PASS_H

#include "analyze/attribute/event_window.h"
#include "analyze/attribute/fault_callers.h"
#include "analyze/attribute/losses.h"
#include "analyze/attribute/operations.h"
#include "analyze/attribute/recent_hints.h"
#include "analyze/attribute/silence.h"
#include "analyze/cost/stalls.h"
#include "analyze/names/presence.h"
#include "analyze/owners/history.h"
#include "analyze/owners/owners.h"
#include "analyze/owners/room.h"

/* The owner of the last migration that was not all padding. It holds a reference. */
struct companion {
    struct instance *owner;
    uint64_t block;
    uint64_t time;
    uint8_t direction;
};

struct pass {
    struct catalog catalog;
    struct event_window window;
    struct accounts accounts;
    struct allocation_map allocations;
    struct owners owners;
    struct regions regions;
    struct regions regions_ahead; /* as of the host events in view, for launches and calls */
    struct operations operations;
    struct stalls stalls;
    struct waits waits;
    struct room room;
    struct presences presences;
    struct losses losses;
    struct silence silence;
    uint64_t now;

    struct place host_place; /* of the last CPU fault, which most repeat */
    uint32_t host_stack, host_context;
    struct deque cpu_faults; /* recent ones, for the migrations that they cause */
    struct deque samples;    /* within the clock tolerance of now */
    uint64_t samples_applied;
    struct fault_callers fault_callers;
    bool is_in_flood; /* of page faults, which the default sampling sits out */
    struct recent_hints hints;
    struct map rows_counted; /* row -> the last of shared_migrations that it had a part in */
    uint64_t shared_migrations;
    struct companion companion;
    uint64_t allocation_calls; /* of an import, made after a free */
    bool has_driver_record;    /* of Unified Memory */
    bool has_freed;
    bool has_prefetched;
    bool has_evicted;
    uint64_t from, to;       /* the time filter */
    uint64_t first_gpu_work; /* 0 before it */
    bool is_time_limited;
    uint64_t last_faulting_kernel;
    uint32_t step, step_arrays; /* the last kernel that fetched arrays, and how many */
    uint64_t sweep_time, previous_sweep_time;

    uint32_t counters_seen;
    uint64_t ambiguous_events, ambiguous_bytes;
    uint64_t guessed_threads;
    uint64_t undated_events;
    uint64_t faults_before_allocation;
};

/* cpu_side.c */
void cpu_side_init(struct pass *pass);
void cpu_side_finish(struct pass *pass);
void announce_fault_sample(struct pass *pass, const struct um_event *event);
void apply_fault_sample(struct pass *pass, const struct um_event *event);
void apply_cpu_fault(struct pass *pass, const struct um_event *event);
/* The context of the CPU fault that caused a migration to the host, or 0. */
uint32_t context_of_cause_on_host(struct pass *pass, const struct um_event *migration);
uint32_t context_on_host(struct pass *pass, uint32_t thread, uint32_t stack);

/* gpu_side.c */
uint32_t find_context_on_gpu(struct pass *pass, uint32_t device_slot, uint64_t start, uint64_t end,
                             uint64_t bytes);
void apply_gpu_fault(struct pass *pass, const struct um_event *event);
void apply_thrashing(struct pass *pass, const struct um_event *event);
void apply_throttling(struct pass *pass, const struct um_event *event);
void apply_remote_map(struct pass *pass, const struct um_event *event);

/* access.c: call it while pass->owners holds the page. Returns whether this was a write under
 * ReadMostly. */
bool count_access(struct pass *pass, struct instance *owner, struct origin origin, enum side side,
                  uint32_t access, uint64_t address);
void observe_fault(const struct pass *pass, enum observation_kind kind,
                   const struct instance *owner, struct origin origin,
                   const struct um_event *event);

/* hints.c */
void announce_call(struct pass *pass, const struct um_event *event);
void apply_call(struct pass *pass, const struct um_event *event);
/* The context of the call that asked for a migration, or 0. `bytes` count as served. */
uint32_t context_of_hint(struct pass *pass, const struct um_event *migration, uint64_t bytes);
/* The prefetch that an eviction probably makes room for. Either member can be 0. */
struct room_taker {
    uint64_t address;
    uint32_t context;
};
struct room_taker hint_needing_room(struct pass *pass, const struct um_event *eviction,
                                    bool is_fault_open);

/* A migration on its way through origin.c, migration.c and flows.c. */
struct transfer {
    const struct um_event *event;
    struct move move;
    struct origin origin;
    uint32_t evictor;         /* from accounts_partner */
    struct crowding crowding; /* set from the first eviction on */
    enum side waiting;        /* the side whose fault it serves, if any */
    uint64_t owned_bytes;     /* those that are not padding */
};

/* origin.c: sets origin, evictor and waiting. */
void find_origin(struct pass *pass, struct transfer *transfer);

/* flows.c: turns the flows of one of pass->owners.parts into facts. */
void add_flows(struct pass *pass, const struct transfer *transfer, size_t index,
               struct flows *flows);

/* migration.c */
void migrations_finish(struct pass *pass);
void apply_migration(struct pass *pass, const struct um_event *event);

/* residency.c */
void apply_residency(struct pass *pass, const struct um_event *event);

/* coverage.c: completes the process's record, and notes what was not captured. */
void record_coverage(struct pass *pass, const struct log_state *state, const char *path);

/* The context of a GPU-side event; `bytes` are what it moved. */
static inline uint32_t context_on_gpu(struct pass *pass, uint32_t device_slot, uint64_t start,
                                      uint64_t end, uint64_t bytes) {
    const struct operations *const operations = &pass->operations;
    return start < operations->sole_until && device_slot == operations->sole.device_slot
               ? operations->sole.context
               : find_context_on_gpu(pass, device_slot, start, end, bytes);
}

static inline uint64_t page_size_of(const struct pass *pass) {
    return pass->catalog.process_values.page_size;
}

static inline uint64_t page_of(const struct pass *pass, uint64_t address) {
    return address & ~(page_size_of(pass) - 1);
}

static inline void count_faulting_kernel(struct pass *pass) {
    struct process_values *const process = &pass->catalog.process_values;
    process->faulting_kernels += pass->last_faulting_kernel != process->kernels;
    pass->last_faulting_kernel = process->kernels;
}

static inline void count_seen(struct pass *pass, const struct instance *owner,
                              enum um_counter kind) {
    pass->counters_seen |= 1U << kind;
    if (owner->kind == KIND_SYSTEM)
        pass->accounts.seen_in_system_memory |= 1U << kind;
}

#endif
