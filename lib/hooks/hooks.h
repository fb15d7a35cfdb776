/* What libumprof-system.so, the allocator hooks, calls in libumprof.so. */
#ifndef UM_HOOKS_HOOKS_H
#define UM_HOOKS_HOOKS_H

#include <stdbool.h>
#include <stddef.h>

enum um_block { UM_BLOCK_HEAP, UM_BLOCK_MAPPED, UM_BLOCK_REMAPPED };

/* Returns the smallest size to report. `hook` is any function of the hooks, and `allocator` the
 * malloc that really serves the program. `sees_heap` says that calls of it pass the hooks. */
size_t umprof_system_attach(const void *hook, const void *allocator, bool sees_heap);

/* After an allocation; true if it is tracked from now on. */
bool umprof_system_allocated(const void *block, size_t bytes, enum um_block kind,
                             const void *caller);

/* Before a heap block is released; gives its size if it was tracked, else 0. */
size_t umprof_system_release(const void *block);

/* Before whole pages are unmapped or replaced. */
void umprof_system_unmap(const void *address, size_t bytes, const void *caller);

#endif
