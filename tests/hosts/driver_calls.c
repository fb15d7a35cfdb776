/* Makes each hint and launch in the versions that the simulated driver has, and prints the
 * addresses of its two allocations. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <cuda.h>

/* cuda.h hides the first versions. */
#undef cuMemPrefetchAsync
#undef cuMemAdvise
CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUdevice, CUstream);
CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUdevice);

#define OK(call) REQUIRE((call) == 0)

static void nothing(void *argument, size_t threads) {
    (void)argument, (void)threads;
}

static void give_hints(CUdeviceptr a, CUdeviceptr b, CUstream stream) {
    CUmemLocation places[] = {{CU_MEM_LOCATION_TYPE_DEVICE, 1}, {CU_MEM_LOCATION_TYPE_HOST, 99}};
    OK(cuMemPrefetchAsync(a, 1000, 1, stream));
    OK(cuMemPrefetchAsync(a, 1001, CU_DEVICE_CPU, NULL));
    OK(cuMemPrefetchAsync_v2(a, 1002, places[0], 0, stream));
    OK(cuMemPrefetchAsync_v2(a, 1003, (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, 0}, 0,
                             stream));
    OK(cuMemAdvise(b, 1004, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU));
    OK(cuMemAdvise_v2(b, 1005, CU_MEM_ADVISE_SET_ACCESSED_BY, places[0]));
    const CUmemLocation part_of_device = {(CUmemLocationType)6, 0x301};
    OK(cuMemAdvise_v2(b, 1006, CU_MEM_ADVISE_SET_ACCESSED_BY, part_of_device));
    OK(cuStreamAttachMemAsync(stream, b, 0, CU_MEM_ATTACH_SINGLE));
    REQUIRE(cuMemPrefetchAsync(16, 1, 0, stream) != CUDA_SUCCESS);

    CUdeviceptr addresses[] = {a, a + 8192, b};
    size_t sizes[] = {4096, 8192, 12288}, first_indices[] = {0, 2};
    OK(cuMemPrefetchBatchAsync(addresses, sizes, 3, places, first_indices, 2, 0, stream));
    OK(cuMemDiscardBatchAsync(addresses, sizes, 1, 0, stream));
    OK(cuMemDiscardAndPrefetchBatchAsync(addresses + 2, sizes, 1, places, first_indices, 1, 0,
                                         stream));
}

static void launch(CUdeviceptr a, CUdeviceptr b, CUstream stream) {
    struct sim_kernel kernel = {"nothing", nothing, sizeof a};
    CUfunction function = (CUfunction)&kernel;
    void *arguments[] = {&a};
    const CUlaunchConfig config = {1, 1, 1, 1, 1, 1, .hStream = stream};
    OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
    OK(cuLaunchKernelEx(&config, function, arguments, NULL));
    OK(cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, arguments));
    OK(cuMemsetD8Async(a, 0, 64, stream));
    OK(cuMemcpyAsync(a, b, 64, stream));
    CUcontext first, second;
    OK(cuDevicePrimaryCtxRetain(&first, 0));
    OK(cuDevicePrimaryCtxRetain(&second, 1));
    OK(cuMemcpyPeerAsync(a, first, b, second, 64, stream));
    OK(cuMemsetD8(a, 0, 64));
    OK(cuMemcpy(a, b, 64));
}

int main(void) {
    const CUdeviceptr a = (CUdeviceptr)host_allocate(), b = (CUdeviceptr)host_allocate();
    CUstream stream;
    OK(cuStreamCreate(&stream, 0));
    printf("%llu %llu %llu\n", a, b, (unsigned long long)stream);
    give_hints(a, b, stream);
    launch(a, b, stream);
    REQUIRE(cuMemFree(a + 1) != CUDA_SUCCESS);
    OK(cuMemFree(a));
    OK(cuMemFree(b));
}
