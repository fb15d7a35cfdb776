/* Follows cudaMalloc memory, which takes room from managed memory. */
#ifndef UM_OWNERS_DEVICE_MEMORY_H
#define UM_OWNERS_DEVICE_MEMORY_H

#include "analyze/names/catalog.h"

/* Zeroed is empty. */
struct device_memory {
    struct map gpus;     /* by ordinal */
    uint64_t peak_bytes; /* on any of them */
    /* The peaks at any eviction. */
    uint64_t most_bytes, most_of_a_line;
    uint32_t that_line; /* a stack */
};

void device_memory_finish(struct device_memory *memory);
void device_memory_apply(struct device_memory *memory, struct stacks *stacks,
                         const struct um_device_memory *record);
uint64_t device_memory_in_use(const struct device_memory *memory, struct gpu_ordinal ordinal);
void device_memory_see_eviction(struct device_memory *memory, struct stacks *stacks,
                                struct gpu_ordinal ordinal);

#endif
