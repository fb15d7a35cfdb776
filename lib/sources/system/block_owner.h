/* Tells the program's allocations from those of the allocator, the driver and the collector. */
#ifndef UM_SYSTEM_BLOCK_OWNER_H
#define UM_SYSTEM_BLOCK_OWNER_H

#include "lib/record/watched.h"

/* Takes a function of the hooks and one of the allocator. */
void um_block_owner_init(const void *hook, const void *allocator);

/* Whether `caller` is code of the allocator or the collector, which may hold their locks. Takes no
 * lock. */
bool um_is_internal_caller(const void *caller);

/* Fills in the calling thread's stack, if the program asked for the memory. `caller` is the code
 * that called the hook, or NULL where the program is known to own the memory. */
bool um_take_program_stack(const void *caller, struct um_origin_call *call);

#endif
