/* The driver calls that allocate and free managed memory. */
#include "lib/base/clock.h"
#include "lib/sources/cupti/device_memory.h"
#include "lib/sources/cupti/pools.h"
#include "lib/sources/cupti/streams.h"
#include "lib/sources/cupti/window_work.h"
#include "lib/stacks/stacks.h"

/* What a free keeps in correlationData. */
enum { FREES_NOTHING, FREES_MANAGED, FREES_DEVICE_MEMORY };

/* The allocation that this thread is freeing. One is enough, as driver calls do not nest. */
static _Thread_local struct um_allocation being_freed;

static void begin(const struct um_driver_call *call, const CUdeviceptr *address, size_t bytes,
                  CUcontext context) {
    if (!um_call_has_succeeded(call) || !address || !*address)
        return;
    const uint64_t time = *call->data->correlationData;
    um_pools_end_overlapped(call->thread, *address, bytes, time);
    const struct um_allocation allocation = {
        .address = *address, .bytes = bytes, .context = context};
    um_allocation_begin(call->thread, &allocation, time, um_stack_here(call->thread));
}

void um_on_allocate_exit(const struct um_driver_call *call) {
    const cuMemAllocManaged_params *const params = call->params;
    begin(call, params->dptr, params->bytesize, call->data->context);
}

void um_on_pool_allocate_entry(const struct um_driver_call *call) {
    const cuMemAllocFromPoolAsync_params *const params = call->params;
    const bool is_managed = um_pools_kind_of(params->pool) == UM_POOL_MANAGED;
    *call->data->correlationData = is_managed ? um_now() : 0;
    if (is_managed)
        um_pools_claim(call->data->correlationId);
}

/* A pool's memory outlives contexts. */
void um_on_pool_allocate_exit(const struct um_driver_call *call) {
    const cuMemAllocFromPoolAsync_params *const params = call->params;
    if (*call->data->correlationData)
        begin(call, params->dptr, params->bytesize, NULL);
    else if (um_call_has_succeeded(call) && um_pools_kind_of(params->pool) == UM_POOL_DEVICE)
        um_device_memory_begin(call, *params->dptr, params->bytesize, NULL);
}

/* Every call that frees has the address as its first parameter. */
void um_on_free_entry(const struct um_driver_call *call) {
    const cuMemFree_v2_params *const params = call->params;
    const bool is_tracked = um_allocation_take(params->dptr, &being_freed);
    *call->data->correlationData = is_tracked                                  ? FREES_MANAGED
                                   : um_device_memory_free_entry(params->dptr) ? FREES_DEVICE_MEMORY
                                                                               : FREES_NOTHING;
    if (is_tracked && !being_freed.context)
        um_pools_claim(call->data->correlationId);
}

/* Returns whether managed memory was freed, which the caller then ends. */
static bool leave_free(const struct um_driver_call *call) {
    const uint64_t what = *call->data->correlationData;
    if (what == FREES_DEVICE_MEMORY)
        um_device_memory_free_exit(call);
    if (what == FREES_MANAGED && !um_call_has_succeeded(call))
        um_allocation_restore(&being_freed);
    return what == FREES_MANAGED && um_call_has_succeeded(call);
}

/* The free is stamped at the call's exit, as the call waits for the kernels that use the memory. */
void um_on_free_exit(const struct um_driver_call *call) {
    if (leave_free(call))
        um_allocation_end(call->thread, &being_freed, um_now());
}

void um_on_free_async_exit(const struct um_driver_call *call) {
    if (leave_free(call))
        um_pools_release(call->thread, &being_freed, um_queue_of(call, call->stream),
                         um_streams_context_of(call), um_now());
}

void um_on_synchronize_entry(const struct um_driver_call *call) {
    um_window_work_begin_wait();
    *call->data->correlationData = um_pools_releases_so_far() + 1;
}

static void end_wait(const struct um_driver_call *call, struct um_wait wait) {
    wait.first_missed = *call->data->correlationData;
    if (um_call_has_succeeded(call) && (wait.queue || wait.context)) {
        um_pools_end_released(call->thread, wait, um_now());
        um_window_work_end_wait(wait.queue, wait.context);
    }
}

void um_on_stream_synchronize(const struct um_driver_call *call) {
    end_wait(call, (struct um_wait){.queue = um_queue_of(call, call->stream)});
}

void um_on_context_synchronize(const struct um_driver_call *call) {
    end_wait(call, (struct um_wait){.context = call->data->context});
}

void um_on_context_synchronize_v2(const struct um_driver_call *call) {
    const struct um_synchronize_v2_params *const params = call->params;
    end_wait(call, (struct um_wait){.context = params->ctx ? params->ctx : call->data->context});
}

/* Both calls that create a stream have the result as their first parameter. */
void um_on_stream_create(const struct um_driver_call *call) {
    const cuStreamCreate_params *const params = call->params;
    if (um_call_has_succeeded(call))
        um_streams_add(*params->phStream, call->data->context);
}

void um_on_stream_destroy(const struct um_driver_call *call) {
    um_streams_remove(call->stream);
    um_pools_forget_queue((uint64_t)call->stream);
    um_window_work_forget_queue((uint64_t)call->stream);
}

static enum um_pool_kind kind_of_pool(CUmemAllocationType type, const CUmemLocation *location) {
    if ((int)type == UM_ALLOCATION_TYPE_MANAGED)
        return UM_POOL_MANAGED;
    return location && location->type == CU_MEM_LOCATION_TYPE_DEVICE ? UM_POOL_DEVICE
                                                                     : UM_POOL_HOST;
}

void um_on_pool_create(const struct um_driver_call *call) {
    const cuMemPoolCreate_params *const params = call->params;
    if (um_call_has_succeeded(call))
        um_pools_set_kind(*params->pool,
                          kind_of_pool(params->poolProps->allocType, &params->poolProps->location));
}

void um_on_pool_get(const struct um_driver_call *call) {
    const struct um_get_pool_params *const params = call->params;
    if (um_call_has_succeeded(call))
        um_pools_set_kind(*params->pool, kind_of_pool(params->type, params->location));
}

void um_on_pool_destroy(const struct um_driver_call *call) {
    const cuMemPoolDestroy_params *const params = call->params;
    um_pools_set_kind(params->pool, UM_POOL_DEVICE);
}
