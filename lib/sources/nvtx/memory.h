/* NVTX's memory extension: the pieces that a pool hands out. A region's handle is its address. */
#ifndef UM_NVTX_MEMORY_H
#define UM_NVTX_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* A memory region with a name, for callers that have no NVTX: see lib/include. */
void um_nvtx_name_range(const void *address, size_t bytes, const char *name);
void um_nvtx_end_range(const void *address);

void um_nvtx_memory_install(intptr_t *slots);
void um_nvtx_memory_forget(void);

#endif
