/* Managed memory that cuMemAllocManaged does not make: managed pools and __managed__ variables. */
#ifndef UM_CUPTI_POOLS_H
#define UM_CUPTI_POOLS_H

#include "lib/sources/cupti/allocations.h"
#include "lib/sources/cupti/cuda_abi.h"

/* A pool that was never given a kind is a GPU's default pool. */
enum um_pool_kind { UM_POOL_DEVICE, UM_POOL_MANAGED, UM_POOL_HOST };
void um_pools_set_kind(CUmemoryPool pool, enum um_pool_kind kind);
enum um_pool_kind um_pools_kind_of(CUmemoryPool pool);

/* Marks a call as logged from its callback, so that CUPTI's memory record for it is skipped. */
void um_pools_claim(uint32_t correlation);
void um_pools_take_record(struct um_thread *thread, const CUpti_ActivityMemory3 *record);

/* A free in stream order: earlier kernels may still use the memory, so it ends only once its queue
 * or context is synchronised, or its addresses are given out again. */
void um_pools_release(struct um_thread *thread, const struct um_allocation *allocation,
                      uint64_t queue, const void *context, uint64_t time);
uint64_t um_pools_releases_so_far(void);

/* The releases that a wait covers. A field that is 0 excludes none. */
struct um_wait {
    uint64_t queue;
    const void *context;
    uint64_t first_missed; /* the first release made after the wait began; they count from 1 */
};

void um_pools_end_released(struct um_thread *thread, struct um_wait wait, uint64_t time);
void um_pools_end_overlapped(struct um_thread *thread, uint64_t address, uint64_t bytes,
                             uint64_t time);

/* Call it when a stream is destroyed. Its work goes on, but a new stream may get its handle. */
void um_pools_forget_queue(uint64_t queue);

#endif
