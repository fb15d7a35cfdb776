/* Managed memory that cuMemAllocManaged does not make: managed pools and __managed__ variables. */
#ifndef UM_CUPTI_POOLS_H
#define UM_CUPTI_POOLS_H

#include "lib/sources/cupti/allocations.h"
#include "lib/sources/cupti/cuda_abi.h"

void um_pools_set_managed(CUmemoryPool pool, bool is_managed);
bool um_pools_is_managed(CUmemoryPool pool);

/* This call is logged from its callback, so its memory record is a duplicate. */
void um_pools_claim(uint32_t correlation);
void um_pools_take_record(struct um_thread *thread, const CUpti_ActivityMemory3 *record);

/* A free in stream order: earlier kernels may still use the memory, so it ends only once its queue
 * is synchronised or its addresses are given out again. */
void um_pools_release(struct um_thread *thread, const struct um_allocation *allocation,
                      uint64_t queue, uint64_t time);

/* Ends what was released on this queue; on every queue if it is NULL. */
void um_pools_end_released(struct um_thread *thread, const uint64_t *queue, uint64_t time);
void um_pools_end_overlapped(struct um_thread *thread, uint64_t address, uint64_t bytes,
                             uint64_t time);

#endif
