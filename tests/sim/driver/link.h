/* The time that a GPU spends on memory that is not its own. No trap sees these accesses. */
#ifndef UM_SIM_LINK_H
#define UM_SIM_LINK_H

#include "tests/sim/driver/engine.h"

/* Spends the time that the running work needs for what of a range is not on its GPU. */
void sim_cross_link(const void *data, size_t bytes);

/* Call it after a kernel's body. It charges a kernel that has not declared its use, and enters the
 * kernel in the ledger. Returns all of its time on the link. */
uint64_t sim_link_end_kernel(const struct sim_work *work);

/* A prefetch has moved a page of malloc memory. The caller holds the model's lock. */
void sim_place_system_page(uintptr_t page, int processor);

#endif
