/* The driver calls that pin host memory. It is freed as managed memory is. */
#include "lib/record/watched.h"
#include "lib/sources/cupti/allocations.h"
#include "lib/sources/cupti/driver_call.h"
#include "lib/stacks/stacks.h"

enum { ROUNDING_MAX = 2 * (64 << 10) }; /* programs round a range out to whole pages */

static struct um_allocation pinned_by(const struct um_driver_call *call, const void *address,
                                      uint64_t bytes) {
    return (struct um_allocation){(uint64_t)address, bytes, call->data->context,
                                  .kind = UM_MEMORY_PINNED};
}

/* cuMemHostAlloc begins with the same parameters. */
void um_on_host_allocate(const struct um_driver_call *call) {
    const cuMemAllocHost_v2_params *const params = call->params;
    if (!um_call_has_succeeded(call) || !params->pp || !*params->pp)
        return;
    const struct um_allocation allocation = pinned_by(call, *params->pp, params->bytesize);
    um_allocation_begin(call->thread, &allocation, *call->data->correlationData,
                        um_stack_here(call->thread));
}

/* A tracked malloc block outlives its pinning, which may cover only a part of it. So a range inside
 * such a block is logged as a piece of the block, and not as an allocation. */
void um_on_host_register(const struct um_driver_call *call) {
    const cuMemHostRegister_v2_params *const params = call->params;
    if (!um_call_has_succeeded(call) || !params->p)
        return;
    struct um_allocation allocation = pinned_by(call, params->p, params->bytesize);
    const uint64_t end = allocation.address + allocation.bytes;
    struct um_watched block;
    if (um_watched_find(allocation.address + allocation.bytes / 2, 1, &block, NULL) &&
        block.kind != UM_WATCH_KIND_CUDA) {
        const uint64_t low =
            block.address > allocation.address ? block.address : allocation.address;
        const uint64_t high = block.address + block.bytes < end ? block.address + block.bytes : end;
        if (allocation.bytes - (high - low) <= ROUNDING_MAX) {
            allocation.piece_address = low;
            allocation.bytes = high - low;
        }
    }
    um_allocation_begin(call->thread, &allocation, *call->data->correlationData,
                        um_stack_here(call->thread));
}
