/* NVTX's memory extension: the pieces that a pool hands out. A region's handle is its address. */
#ifndef UM_NVTX_MEMORY_H
#define UM_NVTX_MEMORY_H

#include <stdint.h>

void um_nvtx_memory_install(intptr_t *slots);
void um_nvtx_memory_forget(void);

#endif
