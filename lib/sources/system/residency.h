/* Samples on which NUMA nodes the pages of system allocations live. */
#ifndef UM_SYSTEM_RESIDENCY_H
#define UM_SYSTEM_RESIDENCY_H

#include <stdint.h>

void um_residency_start(void);

/* Learns that a node is a GPU's memory. Any thread may call it, at any time. */
void um_residency_add_gpu_node(int32_t node);

/* Takes a last sweep. */
void um_residency_finish(void);
void um_residency_forget(void);

#endif
