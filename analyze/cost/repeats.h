/* The kernels and regions of one process that run more than once. They show its steps, and what
 * their traffic cost them. */
#ifndef UM_COST_REPEATS_H
#define UM_COST_REPEATS_H

#include "analyze/names/regions.h"

enum { REPEATS_MAX = 4096 };

/* A kernel on one GPU, or a region. The names are the log's. */
struct repeat_key {
    uint32_t label, name;
    struct gpu_slot gpu; /* 0 for a region */
};

struct durations {
    uint64_t count, sum_ns, least_ns;
};

/* Positions are the number of kernels that had begun. */
struct repeat {
    uint64_t count;
    uint64_t first, last;
    uint64_t start, end, busy_ns;
    struct durations clean, loaded; /* without traffic, and with it */
    uint64_t modelled_ns;           /* the waits that were estimated for the loaded ones */
    struct durations near, far;     /* of the clean ones: without arrays on the host, and with */
    uint64_t far_modelled_ns;
    uint32_t blocks;
    bool is_uneven; /* its runs cannot be compared: their grids differ, or they overlap others */
};

/* Zeroed is empty. Ids count from 1, and what comes after REPEATS_MAX others gets 0. */
struct repeats {
    const struct observer *observer; /* may be NULL */
    struct interner keys;
    VECTOR(struct repeat) all;
    uint64_t last_launch, last_host_wait, last_region_end;
    bool has_stalls; /* the kernels' waits rest on recorded faults */
};

void repeats_finish(struct repeats *repeats);

uint32_t repeats_add_kernel(struct repeats *repeats, struct repeat_key key,
                            const struct um_event *event, uint64_t position);
void repeats_end_kernel(struct repeats *repeats, uint32_t id, uint64_t duration_ns,
                        uint64_t wait_ns, uint64_t in_place_ns);
void repeats_add_region(struct repeats *repeats, const struct left_region *left, uint64_t position);

static inline struct repeat *repeat_at(const struct repeats *repeats, uint32_t id) {
    return id ? &repeats->all.items[id - 1] : NULL;
}

static inline const struct repeat_key *repeat_key_at(const struct repeats *repeats, uint32_t id) {
    return interner_key(&repeats->keys, id);
}

/* The number under which rows of traffic refer to a repeat that had some. */
uint64_t repeat_code(const struct repeats *repeats, uint32_t id, struct shortlist *shortlist);
uint64_t code_of_kernel(const struct code *code);
uint64_t code_of_region(const struct profile *profile, const struct code *code);

#endif
