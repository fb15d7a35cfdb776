/* What libumprof-system.so, the allocator hooks, calls in libumprof.so. Each is the um_blocks_
 * function of the same name. */
#ifndef UM_SESSION_ALLOCATOR_ENTRY_H
#define UM_SESSION_ALLOCATOR_ENTRY_H

#include "lib/sources/system/blocks.h"

size_t umprof_system_attach(const void *hook, const void *allocator, bool sees_heap);
bool umprof_system_allocated(const void *block, size_t bytes, enum um_block kind,
                             const void *caller);
size_t umprof_system_release(const void *block);
void umprof_system_unmap(const void *address, size_t bytes, const void *caller);

#endif
