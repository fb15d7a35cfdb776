/* What runs on each GPU, and the code that launched it. */
#ifndef UM_ATTRIBUTE_OPERATIONS_H
#define UM_ATTRIBUTE_OPERATIONS_H

#include "analyze/base/deque.h"
#include "analyze/owners/accounts.h"

struct running {
    uint64_t end;
    struct um_operation record;
    struct gpu_slot gpu;
    struct context_id context; /* 0 until it is needed and its launch has been seen */
};

/* Of the kernels begun so far on one GPU. */
struct device_kernels {
    uint64_t ended;                 /* the latest end */
    uint64_t start, previous_start; /* of the last two; memsets count too */
};

struct operations {
    struct accounts *accounts;
    struct deque launches;                 /* the most recent ones; a graph's kernels share one */
    struct map correlations;               /* -> position + 1 */
    struct map queues;                     /* -> position + 1 of the last launch on it */
    VECTOR(struct running) running;        /* in order of start; may hold some that have ended */
    VECTOR(struct device_kernels) devices; /* by slot */
    uint64_t last_launch;
    uint32_t last_launch_stack; /* in the log */
    bool has_lost_pending;      /* a launch was forgotten before its work began */
    /* Launches go unrecorded while a window rests. */
    bool follows_rest;         /* and none has come since */
    uint32_t first_after_rest; /* its correlation */
    /* The last answer of operations_context_at, where no other can be right until then. */
    struct origin sole;
    uint64_t sole_until;
    uint64_t lone_start;    /* of the last operation; 0 where that overlaps another */
    uint64_t kernels_ended; /* on any GPU */
    uint32_t copy_name;     /* the kernel of an explicit copy's context, once there has been one */
};

void operations_init(struct operations *operations, struct accounts *accounts);
void operations_finish(struct operations *operations);

/* Launches come here while they are still ahead, since the GPU's clock can run behind. */
void operations_launch(struct operations *operations, const struct um_event *event,
                       struct place place);
/* Returns the token of its launch, or 0. */
uint64_t operations_start(struct operations *operations, const struct um_event *event);

/* The context of the operation that owns a GPU-side event, or 0 where none is running. */
struct context_id operations_context_at(struct operations *operations, struct gpu_slot gpu,
                                        uint64_t time, bool *is_ambiguous);
struct context_id operations_context_of(struct operations *operations,
                                        const struct um_operation *record);

/* Whether it was launched outside the recorded window. */
bool operations_is_outside(const struct operations *operations, const struct um_operation *record);

/* Its region, kernel and device, as far as the output shows them. */
struct cell operations_code(struct operations *operations, const struct um_operation *record);

static inline struct device_kernels operations_on(const struct operations *operations,
                                                  struct gpu_slot gpu) {
    return gpu.number < operations->devices.count ? operations->devices.items[gpu.number]
                                                  : (struct device_kernels){0};
}

static inline bool operations_is_copy(const struct operations *operations,
                                      struct context_id context) {
    return operations->copy_name &&
           accounts_context_of(operations->accounts, context).kernel == operations->copy_name;
}

/* The log's name of the Kokkos kernel that a token's launch was made in, or 0. */
uint32_t operations_label(const struct operations *operations, uint64_t token);

/* When a token's launch was called, or 0. */
uint64_t operations_launch_time(const struct operations *operations, uint64_t token);

/* A token for the last launch so far on a stream, or 0 where its work has begun. */
uint64_t operations_queued(const struct operations *operations, uint64_t queue);

#endif
