/* Measures what fits one process's GPUs. */
#ifndef UM_PAGES_CAPACITY_H
#define UM_PAGES_CAPACITY_H

#include "analyze/model/profile.h"
#include "analyze/pages/blocks.h"
#include "analyze/pages/flows.h"

/* What one process's evictions have shown so far. Zeroed is nothing. */
struct capacity {
    struct room_values room;
    uint64_t gpu_bytes; /* of its smallest GPU; 0 where unknown */
    /* The kernels begun by then, plus 1; 0 before any. The second is of an eviction, or of a use of
     * what was evicted. */
    uint64_t first_eviction_step, last_crowded_step;
    uint64_t excess_in_place; /* what is evicted now, of arrays that kernels were passed since */
    uint64_t largest_passed_bytes; /* of any array, or of all device memory, which may be one */
    bool has_unseen_blocks;        /* may lie on a GPU, so its room cannot be counted */
    struct map kernels;            /* by kernel_key: GPU_IS_FULL if it evicted, and its MISFITS */
};

void capacity_finish(struct capacity *capacity);

static inline uint64_t kernel_key(const struct code *code) {
    return (uint64_t)code->kernel << 32 | code->stack;
}

/* The kernel whose fault a migration serves. */
struct fetching_kernel {
    uint64_t key;
    uint64_t start, previous_start; /* its own, and that of the one before it on its GPU */
    bool has_fetched_owner;         /* the allocation that these pages belong to */
    bool has_fetched_several;
};

/* Takes each migration from the first eviction on, before the page table records it. `kernel` is
 * NULL unless a GPU waits for it. */
void capacity_see(struct capacity *capacity, struct page_table *table, uint64_t address,
                  const struct move *move, const struct fetching_kernel *kernel, uint64_t step);

/* A kernel is passed an array of which `now` bytes are evicted and mapped. `before` is that array's
 * figure at its last launch, and is updated. */
void capacity_see_use_in_place(struct capacity *capacity, uint64_t *before, uint64_t now,
                               uint64_t step);

/* What is known of some pages and of the kernels that fetch them. */
struct fit_evidence {
    uint64_t bytes;
    uint64_t kernel_bytes; /* the most that a kernel was passed with them; 0 where unknown */
    pattern of_kernels;    /* from capacity_of_kernel */
    uint64_t middle_step;
    bool were_evicted;
    /* Where kernel_bytes is known. */
    bool has_company;  /* that takes in other arrays */
    bool hardly_stays; /* nearly each launch fetches nearly all of it, and it can be cut up */
    bool is_fetched_in_parts; /* most launches fetch a part */
    uint64_t launch_bytes;    /* there: that part, and all the other arrays */
};

pattern capacity_of_kernel(const struct capacity *capacity, const struct code *code);

/* GPU_IS_FULL and the worst of the MISFITS, as far as they hold. */
pattern capacity_fit(const struct capacity *capacity, const struct fit_evidence *evidence);

#endif
