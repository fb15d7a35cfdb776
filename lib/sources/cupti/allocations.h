/* The live managed allocations, and their allocate and free events. */
#ifndef UM_CUPTI_ALLOCATIONS_H
#define UM_CUPTI_ALLOCATIONS_H

#include "lib/record/thread.h"
#include "lib/sources/system/system.h"

struct um_allocation {
    uint64_t address, bytes;
    const void *context; /* the CUDA context that takes it along when destroyed, or NULL */
    uint32_t serial;     /* set by um_allocation_begin */
};

/* Tracks it and emits its event. */
void um_allocation_begin(struct um_thread *thread, const struct um_allocation *allocation,
                         uint64_t time, uint32_t stack);

/* Stops tracking what starts at `address`. Call it before the memory is released, as another
 * thread may then get the address; afterwards call um_allocation_end, or restore on failure. */
bool um_allocation_take(uint64_t address, struct um_allocation *allocation);
void um_allocation_restore(const struct um_allocation *allocation);
void um_allocation_end(struct um_thread *thread, const struct um_allocation *allocation,
                       uint64_t time);

void um_allocations_end_context(struct um_thread *thread, const void *context, uint64_t time);

/* Emits an event about memory, which the samplers want to hear of. */
#define UM_EMIT_MEMORY(thread_, time_, TYPE, member, ...) \
    do {                                                  \
        const struct um_##member fields_ = {__VA_ARGS__}; \
        struct um_event event_;                           \
        event_.time = (time_);                            \
        event_.type = UM_EVENT_##TYPE;                    \
        event_.member = fields_;                          \
        um_node_observe(&event_);                         \
        um_put_##member(thread_, event_.time, fields_);   \
    } while (0)

#endif
