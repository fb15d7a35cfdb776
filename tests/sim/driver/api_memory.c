#include "tests/sim/driver/api.h"
#include "tests/sim/sim.h"

#include <string.h>

#define MEMORY_KIND(name) CUPTI_ACTIVITY_MEMORY_KIND_##name

/* Pools hold nothing back, so all pools of one type are alike. */
struct CUmemPoolHandle_st {
    bool is_managed;
};

enum { MAX_POOLS = 256 };
static struct CUmemPoolHandle_st device_pool, managed_pool = {true}, created_pools[MAX_POOLS];
static _Atomic int pool_count;

/* By is_managed; NULL for the default pool. */
static _Atomic CUmemoryPool current_pools[2];

static bool is_async(const struct sim_call *call) {
    return call->data.functionName && strstr(call->data.functionName, "Async");
}

static uint32_t kind_of(const struct sim_call *call, bool is_managed) {
    if (is_managed && is_async(call))
        return (uint32_t)sim_number("SIM_POOL_KIND", MEMORY_KIND(MANAGED));
    return is_managed ? MEMORY_KIND(MANAGED) : MEMORY_KIND(DEVICE);
}

static void send_memory_record(const struct sim_call *call, uint32_t kind, uint32_t operation,
                               uint64_t address, uint64_t bytes) {
    sim_send(&(struct sim_record){.kind = CUPTI_ACTIVITY_KIND_MEMORY2,
                                  .subkind = kind,
                                  .value = bytes,
                                  .start = sim_now(),
                                  .address = address,
                                  .device = (uint32_t)call->data.context->device,
                                  .flags = operation,
                                  .correlation = call->data.correlationId,
                                  .is_async = is_async(call),
                                  .name = call->data.symbolName});
}

static CUresult allocate(const struct sim_call *call, CUdeviceptr *result, size_t bytes,
                         bool is_managed, uint32_t kind) {
    if (!call->data.context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!result || bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    CUcontext owner = is_async(call) ? NULL : call->data.context;
    const int gpu = call->data.context->device + 1;
    const uintptr_t address =
        is_managed ? sim_allocate(bytes, owner) : sim_fixed_allocate(bytes, gpu, owner);
    if (!address)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *result = address;
    send_memory_record(call, kind, CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION, address, bytes);
    return CUDA_SUCCESS;
}

struct release {
    uintptr_t address;
    bool is_managed;
};

static void run_release(void *argument, size_t threads) {
    const struct release *release = argument;
    (void)threads;
    if (release->is_managed)
        sim_free(release->address);
    else
        sim_fixed_free(release->address);
}

/* An asynchronous free returns at once, and happens when its stream gets there. */
static CUresult release(const struct sim_call *call, CUdeviceptr address, CUstream stream) {
    if (!call->data.context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!address)
        return CUDA_SUCCESS;
    uintptr_t unused;
    struct release release = {address, sim_viewer_of(address, &unused) == SIM_CPU};
    const size_t bytes = release.is_managed ? sim_size_of(address) : sim_device_size_of(address);
    if (!is_async(call))
        sim_synchronise(SIM_ALL_DEVICES, SIM_DEFAULT_STREAM);
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    send_memory_record(call, kind_of(call, release.is_managed),
                       CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE, address, bytes);
    if (is_async(call))
        return sim_submit(call, stream,
                          (struct sim_work){.body = run_release,
                                            .argument_bytes = sizeof release,
                                            .argument = (void *)&release});
    run_release(&release, 0);
    return CUDA_SUCCESS;
}

void *sim_managed_variable(const char *name, size_t bytes) {
    const struct sim_call call = {.data = {.context = sim_context(), .symbolName = name}};
    CUdeviceptr address = 0;
    allocate(&call, &address, bytes, true, MEMORY_KIND(MANAGED_STATIC));
    return SIM_POINTER(address);
}

CUresult cuMemAllocManaged(CUdeviceptr *result, size_t bytes, unsigned int flags) {
    SIM_ENTER(cuMemAllocManaged, result, bytes, flags);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    return sim_call_exit(&call, allocate(&call, result, bytes, true, MEMORY_KIND(MANAGED)));
}

CUresult cuMemAlloc(CUdeviceptr *result, size_t bytes) {
    SIM_ENTER(cuMemAlloc_v2, result, bytes);
    return sim_call_exit(&call, allocate(&call, result, bytes, false, MEMORY_KIND(DEVICE)));
}

CUresult cuMemAllocPitch(CUdeviceptr *result, size_t *pitch, size_t width, size_t height,
                         unsigned int element_bytes) {
    SIM_ENTER(cuMemAllocPitch_v2, result, pitch, width, height, element_bytes);
    *pitch = (width + 511) / 512 * 512;
    return sim_call_exit(&call,
                         allocate(&call, result, *pitch * height, false, MEMORY_KIND(DEVICE)));
}

/* A handle cannot be mapped here; it only takes room. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t bytes,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    SIM_ENTER(cuMemCreate, handle, bytes, properties, flags);
    const int processor = sim_processor_at(properties->location);
    if (processor <= SIM_CPU)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    *handle = sim_fixed_allocate(bytes, processor, NULL);
    return sim_call_exit(&call, *handle ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    SIM_ENTER(cuMemRelease, handle);
    const bool is_known = sim_device_size_of(handle) > 0;
    sim_fixed_free(handle);
    return sim_call_exit(&call, is_known ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostAlloc(void **result, size_t bytes, unsigned int flags) {
    SIM_ENTER(cuMemHostAlloc, result, bytes, flags);
    *result = SIM_POINTER(sim_fixed_allocate(bytes, SIM_CPU, call.data.context));
    return sim_call_exit(&call, *result || bytes == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemAllocHost(void **result, size_t bytes) {
    SIM_ENTER(cuMemAllocHost_v2, result, bytes);
    *result = SIM_POINTER(sim_fixed_allocate(bytes, SIM_CPU, call.data.context));
    return sim_call_exit(&call, *result || bytes == 0 ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
}

CUresult cuMemHostRegister(void *address, size_t bytes, unsigned int flags) {
    SIM_ENTER(cuMemHostRegister_v2, address, bytes, flags);
    if (!address || bytes == 0 || sim_is_managed((uintptr_t)address, 1))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    return sim_call_exit(&call, sim_fixed_register((uintptr_t)address, bytes, call.data.context)
                                    ? CUDA_SUCCESS
                                    : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
}

CUresult cuMemHostUnregister(void *address) {
    SIM_ENTER(cuMemHostUnregister, address);
    if (!address || sim_fixed_extent((uintptr_t)address).address != (uintptr_t)address)
        return sim_call_exit(&call, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    sim_synchronise(SIM_ALL_DEVICES, SIM_DEFAULT_STREAM);
    sim_fixed_free((uintptr_t)address);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemFreeHost(void *address) {
    SIM_ENTER(cuMemFreeHost, address);
    sim_synchronise(SIM_ALL_DEVICES, SIM_DEFAULT_STREAM);
    sim_fixed_free((uintptr_t)address);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemAllocAsync(CUdeviceptr *result, size_t bytes, CUstream stream) {
    SIM_ENTER_STREAM(cuMemAllocAsync, _ptsz, result, bytes, stream);
    return sim_call_exit(&call, allocate(&call, result, bytes, false, MEMORY_KIND(DEVICE)));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *result, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
    SIM_ENTER_STREAM(cuMemAllocFromPoolAsync, _ptsz, result, bytes, pool, stream);
    const uint32_t kind = kind_of(&call, pool->is_managed);
    return sim_call_exit(&call, allocate(&call, result, bytes, pool->is_managed, kind));
}

CUresult cuMemFree(CUdeviceptr address) {
    SIM_ENTER(cuMemFree_v2, address);
    return sim_call_exit(&call, release(&call, address, NULL));
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    SIM_ENTER_STREAM(cuMemFreeAsync, _ptsz, address, stream);
    return sim_call_exit(&call, release(&call, address, stream));
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    const struct CUctx_st *const context = sim_context();
    sim_lock_model();
    *available = sim_room_on(context ? context->device : 0);
    sim_unlock_model();
    *total = sim_settings()->gpu_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
    SIM_ENTER(cuDeviceGetDefaultMemPool, pool, device);
    *pool = &device_pool;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    SIM_ENTER(cuMemPoolCreate, pool, properties);
    const int index = pool_count++;
    if (index >= MAX_POOLS)
        return sim_call_exit(&call, CUDA_ERROR_OUT_OF_MEMORY);
    *pool = &created_pools[index];
    (*pool)->is_managed = properties->allocType == CU_MEM_ALLOCATION_TYPE_MANAGED;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    SIM_ENTER(cuMemPoolDestroy, pool);
    if (pool && current_pools[pool->is_managed] == pool)
        current_pools[pool->is_managed] = NULL;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemGetDefaultMemPool(CUmemoryPool *pool, CUmemLocation *location,
                                CUmemAllocationType type) {
    SIM_ENTER(cuMemGetDefaultMemPool, pool, location, type);
    *pool = type == CU_MEM_ALLOCATION_TYPE_MANAGED ? &managed_pool : &device_pool;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemGetMemPool(CUmemoryPool *pool, CUmemLocation *location, CUmemAllocationType type) {
    SIM_ENTER(cuMemGetMemPool, pool, location, type);
    const bool is_managed = type == CU_MEM_ALLOCATION_TYPE_MANAGED;
    *pool = current_pools[is_managed];
    if (!*pool)
        *pool = is_managed ? &managed_pool : &device_pool;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemSetMemPool(CUmemLocation *location, CUmemAllocationType type, CUmemoryPool pool) {
    SIM_ENTER(cuMemSetMemPool, location, type, pool);
    if (!pool || pool->is_managed != (type == CU_MEM_ALLOCATION_TYPE_MANAGED))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    current_pools[pool->is_managed] = pool;
    return sim_call_exit(&call, CUDA_SUCCESS);
}
