/* Shares out the time that GPUs spent waiting on faults, among the migrations that served them. */
#ifndef UM_COST_STALLS_H
#define UM_COST_STALLS_H

#include "analyze/cost/waits.h"
#include "analyze/owners/allocation_map.h"

struct stall_share {
    struct instance *owner;
    uint32_t circumstances;
    uint64_t own_bytes;
    uint64_t bytes; /* with the padding that moved along */
    uint64_t bytes_by_cause[UM_CAUSE_COUNT];
    uint32_t causes; /* a bit for each of those that is set */
    struct flows flows;
};

struct open_fault {
    uint64_t start; /* of the time that no earlier fault covers */
    uint64_t end;
    uint64_t address;
    struct origin origin;
    struct instance *owner;
    bool is_paused;
    bool may_be_first_touch;
    uint32_t advice; /* in force on its page */
    bool is_advised_write;
    bool is_in_copy; /* an explicit one */
    uint64_t bytes;  /* of its shares */
    VECTOR(struct stall_share) shares;
};

struct stalls {
    struct accounts *accounts;
    struct allocation_map *allocations;
    struct waits *waits;
    VECTOR(struct open_fault) faults; /* those past open_count only keep their memory */
    size_t open_count;
    uint64_t first_end;             /* UINT64_MAX for none; the first stalls_advance sets it */
    VECTOR(uint64_t) covered_until; /* by device slot */
};

void stalls_finish(struct stalls *stalls);

/* Returns the fault for the caller to describe, or NULL if earlier ones cover all of its time. */
struct open_fault *stalls_open(struct stalls *stalls, struct instance *owner, struct origin origin,
                               uint64_t start, uint64_t end);

/* One owner's part of a migration that a GPU waited for. */
struct stalled_bytes {
    struct instance *owner;
    uint32_t circumstances;
    enum um_cause cause;
    uint64_t bytes, own_bytes; /* as in struct stall_share */
    const struct flows *flows;
    uint64_t prefetched_bytes; /* of `bytes`, those that the driver added to a batch */
};

void stalls_add_bytes(struct stalls *stalls, struct gpu_slot gpu, const struct stalled_bytes *part);

const struct open_fault *stalls_latest(const struct stalls *stalls, struct gpu_slot gpu);

void stalls_close_ended(struct stalls *stalls, uint64_t time);

static inline void stalls_advance(struct stalls *stalls, uint64_t time) {
    if (time >= stalls->first_end)
        stalls_close_ended(stalls, time);
}

#endif
