/* Estimates how long each side waited for its faults, and what a prefetch would leave of that.
 * It works on stretches: a GPU's run of operations, or the host's faults between two of those. */
#ifndef UM_COST_WAITS_H
#define UM_COST_WAITS_H

#include "analyze/cost/constants.h"
#include "analyze/cost/pauses.h"
#include "analyze/cost/repeats.h"
#include "analyze/owners/accounts.h"

/* Owners share a faulted record by their bytes, in this many parts. */
enum { WHOLE_FAULT = 1 << 16 };

/* A stretch keeps its arrays in memory, so it is cut when their weights add up to LOAD_MAX. An
 * allocation weighs ROOT_LOAD and a piece only 1, so that naming pieces rarely changes where the
 * cut falls. */
enum { LOAD_MAX = 1 << 14, ROOT_LOAD = 64 };

/* A tally with pending traffic. It holds a reference. */
struct wait_share {
    struct instance *owner;
    uint64_t key;
};

/* By how much a wait that rests on a default constant may be too high, or too low. */
static inline uint64_t guess_below(uint64_t ns) {
    return ns - ns * 100 / RANGE_PERCENT * 100 / RANGE_PERCENT;
}

static inline uint64_t guess_above(uint64_t ns) {
    return ns * RANGE_PERCENT / 100 * RANGE_PERCENT / 100 - ns;
}

/* Some time in which a GPU worked, and how much of it went to waiting. */
struct spell {
    uint64_t start, end, wait_ns;
};

struct stretch {
    VECTOR(struct wait_share) shares;
    size_t load;
    struct pending all;        /* busy_ns leaves out padding, whose time the faults share */
    uint64_t stall_ns;         /* of faults that moved something */
    uint64_t idle_stall_ns;    /* of the others */
    uint64_t earlier_waits_ns; /* in these operations, and already shared out */
    uint64_t in_place_ns;      /* the estimated loss of its kernels to host memory */
    uint64_t operations_start, operations_end; /* 0 once they are well over */
    uint64_t kernels_start, kernels_end;
    uint32_t repeat;         /* of the first of those kernels */
    bool can_hide;           /* its blocks can work while others wait */
    struct spell last_spell; /* that had waits */
    struct pauses pauses;
};

/* The largest copies seen so far in one direction. */
struct bulk {
    uint64_t least_bytes;
    uint64_t bytes, ns;
};

/* Zeroed, with `accounts` set, is ready. */
struct waits {
    struct accounts *accounts;
    struct stretch host;
    VECTOR(struct stretch *) gpus; /* by device slot */
    uint64_t next_end;   /* of a GPU's operations, with the clocks' tolerance; 0 for none */
    uint64_t idle_since; /* the latest end of an operation begun so far */
    struct bulk to_gpu, to_host;
    struct repeats repeats;
};

/* Shares out what is pending. The caller finishes the repeats. */
void waits_finish(struct waits *waits);

struct stretch *waits_add_gpu(struct waits *waits, struct gpu_slot gpu);

static inline struct stretch *waits_stretch(struct waits *waits, enum side side,
                                            struct gpu_slot gpu) {
    if (side == SIDE_HOST)
        return &waits->host;
    return gpu.number < waits->gpus.count ? waits->gpus.items[gpu.number]
                                          : waits_add_gpu(waits, gpu);
}

/* `entry` is one of the owner's tallies. For a first touch, busy_ns is its stall. */
static inline void stretch_add_share(struct stretch *stretch, struct instance *owner,
                                     struct keyed_tally *entry, struct pending part) {
    if ((entry->pending.bytes | entry->pending.busy_ns) == 0) {
        VECTOR_PUSH(&stretch->shares, (struct wait_share){owner, entry->key});
        stretch->load += owner->parent ? 1 : ROOT_LOAD;
        owner->references++;
    }
    entry->pending.bytes += part.bytes;
    entry->pending.busy_ns += part.busy_ns;
    entry->pending.faults += part.faults;
}

/* Ends the stretch, and shares out its wait. */
void waits_settle(struct waits *waits, struct stretch *stretch, uint64_t time);

/* Each of these comes after the event's shares, and may end the stretch. */
void waits_add_migration(struct waits *waits, const struct batch *batch, enum side waiting,
                         struct gpu_slot gpu, bool is_padding);

static inline void waits_add_stall(struct waits *waits, struct gpu_slot gpu, uint64_t end,
                                   uint64_t stall_ns, bool has_moved) {
    struct stretch *const stretch = waits_stretch(waits, SIDE_GPU, gpu);
    waits->repeats.has_stalls = true;
    *(has_moved ? &stretch->stall_ns : &stretch->idle_stall_ns) += stall_ns;
    if (stretch->load >= LOAD_MAX)
        waits_settle(waits, stretch, end);
}

void waits_add_throttle(struct waits *waits, struct gpu_slot gpu, uint64_t wait_ns);

void waits_leave_operations(struct waits *waits, uint64_t time);

/* Comes before each event. */
static inline void waits_advance(struct waits *waits, uint64_t time) {
    if (time > waits->next_end - 1)
        waits_leave_operations(waits, time);
}

void waits_start_operation(struct waits *waits, const struct um_event *event, struct gpu_slot gpu,
                           uint32_t log_label);

#endif
