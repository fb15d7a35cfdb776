#include "tests/sim/runtime/runtime.h"

/* The first versions, which CUDA 12 calls and the CUDA 13 header no longer declares. */
#undef cuMemPrefetchAsync
#undef cuMemAdvise
CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream);
CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device);

static CUmemLocation driver_location(struct cudaMemLocation location) {
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

static CUdevice device_at(struct cudaMemLocation location) {
    return location.type == cudaMemLocationTypeDevice ? location.id : CU_DEVICE_CPU;
}

cudaError_t cudaMallocManaged(void **result, size_t bytes, unsigned int flags) {
    FORWARD(cuMemAllocManaged, (CUdeviceptr *)result, bytes, flags);
}

cudaError_t cudaMalloc(void **result, size_t bytes) {
    FORWARD(cuMemAlloc, (CUdeviceptr *)result, bytes);
}

cudaError_t cudaMallocPitch(void **result, size_t *pitch, size_t width, size_t height) {
    FORWARD(cuMemAllocPitch, (CUdeviceptr *)result, pitch, width, height, 4);
}

cudaError_t cudaHostAlloc(void **result, size_t bytes, unsigned int flags) {
    FORWARD(cuMemHostAlloc, result, bytes, flags);
}

cudaError_t cudaMallocHost(void **result, size_t bytes) {
    FORWARD(cuMemHostAlloc, result, bytes, 0);
}

cudaError_t cudaHostRegister(void *address, size_t bytes, unsigned int flags) {
    FORWARD(cuMemHostRegister, address, bytes, flags);
}

cudaError_t cudaHostUnregister(void *address) {
    FORWARD(cuMemHostUnregister, address);
}

cudaError_t cudaFreeHost(void *address) {
    FORWARD(cuMemFreeHost, address);
}

cudaError_t cudaMallocAsync(void **result, size_t bytes, cudaStream_t stream) {
    FORWARD(cuMemAllocAsync, (CUdeviceptr *)result, bytes, stream);
}

cudaError_t cudaMallocFromPoolAsync(void **result, size_t bytes, cudaMemPool_t pool,
                                    cudaStream_t stream) {
    FORWARD(cuMemAllocFromPoolAsync, (CUdeviceptr *)result, bytes, pool, stream);
}

cudaError_t cudaFree(void *address) {
    FORWARD(cuMemFree, (CUdeviceptr)address);
}

cudaError_t cudaFreeAsync(void *address, cudaStream_t stream) {
    FORWARD(cuMemFreeAsync, (CUdeviceptr)address, stream);
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    FORWARD(cuMemGetInfo, available, total);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device) {
    FORWARD(cuDeviceGetDefaultMemPool, pool, device);
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties) {
    FORWARD(cuMemPoolCreate, pool, (const CUmemPoolProps *)properties);
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) {
    FORWARD(cuMemPoolDestroy, pool);
}

cudaError_t cudaMemGetDefaultMemPool(cudaMemPool_t *pool, struct cudaMemLocation *location,
                                     enum cudaMemAllocationType type) {
    FORWARD(cuMemGetDefaultMemPool, pool, (CUmemLocation *)location, (CUmemAllocationType)type);
}

cudaError_t cudaMemGetMemPool(cudaMemPool_t *pool, struct cudaMemLocation *location,
                              enum cudaMemAllocationType type) {
    FORWARD(cuMemGetMemPool, pool, (CUmemLocation *)location, (CUmemAllocationType)type);
}

cudaError_t cudaMemSetMemPool(struct cudaMemLocation *location, enum cudaMemAllocationType type,
                              cudaMemPool_t pool) {
    FORWARD(cuMemSetMemPool, (CUmemLocation *)location, (CUmemAllocationType)type, pool);
}

cudaError_t cudaMemPrefetchAsync(const void *address, size_t bytes, struct cudaMemLocation location,
                                 unsigned int flags, cudaStream_t stream) {
    if (libcudart_static_is_cuda_12())
        FORWARD(cuMemPrefetchAsync, (CUdeviceptr)address, bytes, device_at(location), stream);
    FORWARD(cuMemPrefetchAsync_v2, (CUdeviceptr)address, bytes, driver_location(location), flags,
            stream);
}

cudaError_t cudaMemAdvise(const void *address, size_t bytes, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
    if (libcudart_static_is_cuda_12())
        FORWARD(cuMemAdvise, (CUdeviceptr)address, bytes, (CUmem_advise)advice,
                device_at(location));
    FORWARD(cuMemAdvise_v2, (CUdeviceptr)address, bytes, (CUmem_advise)advice,
            driver_location(location));
}

#define BATCH_PARAMETERS                                                              \
    void **addresses, size_t *sizes, size_t count, struct cudaMemLocation *locations, \
        size_t *indexes, size_t location_count, unsigned long long flags, cudaStream_t stream
#define BATCH                                                                                    \
    (CUdeviceptr *)addresses, sizes, count, (CUmemLocation *)locations, indexes, location_count, \
        flags, stream

cudaError_t cudaMemPrefetchBatchAsync(BATCH_PARAMETERS) {
    FORWARD(cuMemPrefetchBatchAsync, BATCH);
}

cudaError_t cudaMemDiscardAndPrefetchBatchAsync(BATCH_PARAMETERS) {
    FORWARD(cuMemDiscardAndPrefetchBatchAsync, BATCH);
}

cudaError_t cudaMemDiscardBatchAsync(void **addresses, size_t *sizes, size_t count,
                                     unsigned long long flags, cudaStream_t stream) {
    FORWARD(cuMemDiscardBatchAsync, (CUdeviceptr *)addresses, sizes, count, flags, stream);
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *address, size_t bytes,
                                     unsigned int flags) {
    FORWARD(cuStreamAttachMemAsync, stream, (CUdeviceptr)address, bytes, flags);
}
