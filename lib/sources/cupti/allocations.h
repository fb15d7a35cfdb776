/* The live managed and pinned allocations, and their allocate and free events. */
#ifndef UM_CUPTI_ALLOCATIONS_H
#define UM_CUPTI_ALLOCATIONS_H

#include "lib/record/thread.h"

struct um_allocation {
    uint64_t address, bytes;
    const void *context; /* the context whose destruction frees it; NULL in a pool */
    uint32_t serial;     /* set by um_allocation_begin */
    enum um_memory kind;
    uint64_t piece_address; /* its start if logged as a piece of a system allocation, or 0 */
};

/* Starts tracking the allocation, and emits its event. */
void um_allocation_begin(struct um_thread *thread, const struct um_allocation *allocation,
                         uint64_t time, uint32_t stack);

/* Stops tracking what starts at `address`. Call it before the memory is released, as another
 * thread may then get the address; afterwards call um_allocation_end, or restore on failure. */
bool um_allocation_take(uint64_t address, struct um_allocation *allocation);
void um_allocation_restore(const struct um_allocation *allocation);
void um_allocation_end(struct um_thread *thread, const struct um_allocation *allocation,
                       uint64_t time);

void um_allocations_end_context(struct um_thread *thread, const void *context, uint64_t time);

#endif
