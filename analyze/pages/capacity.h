/* Measures what fits one process's GPUs. */
#ifndef UM_PAGES_CAPACITY_H
#define UM_PAGES_CAPACITY_H

#include "analyze/model/profile.h"
#include "analyze/pages/blocks.h"
#include "analyze/pages/flows.h"

/* What one process's evictions have shown so far. Zeroed is nothing. */
struct capacity {
    struct room_values room;
    uint64_t gpu_bytes;          /* of its smallest GPU; 0 where unknown */
    uint64_t last_eviction_step; /* the kernels begun by then, plus 1; 0 before any */
    bool has_unseen_blocks;      /* may lie on a GPU, so its room cannot be counted */
    struct map kernels;          /* by kernel_key: GPU_IS_FULL if it evicted, and its MISFITS */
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

/* What is known of some pages and of the kernels that fetch them. */
struct fit_evidence {
    uint64_t bytes;
    pattern of_kernels; /* from capacity_of_kernel */
    uint64_t middle_step;
    bool were_evicted;
};

pattern capacity_of_kernel(const struct capacity *capacity, const struct code *code);

/* GPU_IS_FULL and the worst of the MISFITS, as far as they hold. */
pattern capacity_fit(const struct capacity *capacity, const struct fit_evidence *evidence);

#endif
