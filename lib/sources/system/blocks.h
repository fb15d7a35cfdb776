/* Large host allocations, as allocations of kind UM_MEMORY_SYSTEM. */
#ifndef UM_SYSTEM_BLOCKS_H
#define UM_SYSTEM_BLOCKS_H

#include "lib/format/events.h"

#include <stdbool.h>

enum um_block { UM_BLOCK_HEAP, UM_BLOCK_MAPPED, UM_BLOCK_REMAPPED };

/* Returns the smallest size to report. `hook` is any function of the hooks, and `allocator` is the
 * malloc that really serves the program. `sees_heap` says whether the program's calls of malloc
 * reach the hooks. */
size_t um_blocks_attach(const void *hook, const void *allocator, bool sees_heap);

/* After an allocation; true if it is tracked from now on. */
bool um_blocks_allocated(const void *block, size_t bytes, enum um_block kind, const void *caller);

/* Before a heap block is released; gives its size if it was tracked, else 0. */
size_t um_blocks_release(const void *block);

/* Before whole pages are unmapped or replaced. */
void um_blocks_unmap(const void *address, size_t bytes, const void *caller);

bool um_blocks_are_tracked(void);

/* Logs the blocks that were allocated before the recording began and are still live. */
void um_blocks_start(void);

/* Stops tracking whatever overlaps memory that has just been handed out anew. */
void um_blocks_evict(uint64_t address, uint64_t bytes);

/* A View or region is attributed only inside an allocation, so a large one that lies in none is
 * given its own. */
void um_blocks_piece_begin(const struct um_piece *piece, uint64_t time);
void um_blocks_piece_end(const struct um_piece_end *piece);

#endif
