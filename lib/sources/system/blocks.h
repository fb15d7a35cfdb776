/* --system-memory: large host allocations, as allocations of kind UM_MEMORY_SYSTEM. */
#ifndef UM_SYSTEM_BLOCKS_H
#define UM_SYSTEM_BLOCKS_H

#include "lib/format/events.h"
#include "lib/record/watched.h"

/* Logs those made so far that are still live. False if the option is off. */
bool um_system_memory_start(void);

/* Stops tracking whatever overlaps memory that has just been handed out anew. */
void um_system_memory_evict(uint64_t address, uint64_t bytes);

/* A View or region counts only inside an allocation, so a large one outside any gets its own. */
void um_system_piece_begin(const struct um_piece *piece, uint64_t time);
void um_system_piece_end(const struct um_piece_end *piece);

#endif
