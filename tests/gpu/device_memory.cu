/* Allocates and frees device memory in each way that the collector follows, 2 MiB more each time.
 */
#include "workloads/workload.h"

#include <cuda.h>
#include <dlfcn.h>

template <class Function> static Function *from_driver(const char *name) {
    void *const function = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
    require(function != nullptr, "the driver lacks a function");
    return reinterpret_cast<Function *>(function);
}

int main() {
    void *data = nullptr;
    check(cudaMalloc(&data, 2 * MiB));
    check(cudaFree(data));
    size_t pitch = 0;
    check(cudaMallocPitch(&data, &pitch, 4 * KiB, KiB));
    check(cudaFree(data));
    check(cudaMallocAsync(&data, 6 * MiB, nullptr));
    check(cudaFreeAsync(data, nullptr));
    cudaMemPool_t pool = nullptr;
    check(cudaDeviceGetDefaultMemPool(&pool, 0));
    check(cudaMallocFromPoolAsync(&data, 8 * MiB, pool, nullptr));
    check(cudaFreeAsync(data, nullptr));

    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CUmemGenericAllocationHandle handle = 0;
    const auto create = from_driver<decltype(cuMemCreate)>("cuMemCreate");
    require(create(&handle, 10 * MiB, &properties, 0) == CUDA_SUCCESS, "cuMemCreate failed");
    require(from_driver<decltype(cuMemRelease)>("cuMemRelease")(handle) == CUDA_SUCCESS,
            "cuMemRelease failed");
    check(cudaDeviceSynchronize());
}
