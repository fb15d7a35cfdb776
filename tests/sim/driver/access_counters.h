#ifndef UM_SIM_ACCESS_COUNTERS_H
#define UM_SIM_ACCESS_COUNTERS_H

#include "tests/sim/driver/block.h"

/* A GPU, given as a processor, has used a page that it maps. The caller holds the model's lock. */
void sim_count_access(struct sim_block *block, size_t page, int gpu, struct sim_actor *actor);

#endif
