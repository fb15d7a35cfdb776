/* Pins memory in each way, names it, and passes it to kernels. It has no managed memory. */
#include "workloads/arrays.h"

#include <initializer_list>
#include <nvtx3/nvToolsExtMem.h>

static void name_piece(nvtxMemHeapHandle_t heap, void *data, size_t bytes, const char *name) {
    nvtxMemVirtualRangeDesc_t range = {bytes, data};
    nvtxMemRegionsRegisterBatch_t batch = {NVTX_EXT_COMPATID_MEM,
                                           sizeof batch,
                                           NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                           heap,
                                           1,
                                           sizeof range,
                                           &range,
                                           nullptr};
    nvtxMemRegionsRegister(nullptr, &batch);
    name_array(data, name);
}

int main() {
    const size_t count = MiB, bytes = count * sizeof(float);
    float *allocated = nullptr, *flagged = nullptr, *pool = nullptr;
    check(cudaMallocHost(&allocated, bytes)); // line of allocated
    name_array(allocated, "allocated");
    check(cudaHostAlloc(&flagged, bytes, cudaHostAllocMapped)); // line of unnamed
    check(cudaMallocHost(&pool, bytes));                        // line of pool
    name_array(pool, "pool");
    name_piece(NVTX_MEM_HEAP_HANDLE_PROCESS_WIDE, pool + 1024, 4096, "piece");

    auto *const vector = static_cast<float *>(std::malloc(bytes));
    name_array(vector, "vector");
    float *const halo = vector + count / 2;
    check(cudaHostRegister(halo, bytes / 4, 0)); // line of halo
    name_array(halo, "halo");
    require(cudaHostRegister(halo, bytes / 4, 0) != cudaSuccess, "it was pinned twice");
    cudaGetLastError();

    fill_on_host(count, allocated, 1);
    LAUNCH(increment, count, nullptr, count, allocated);
    for (float *data : {flagged, pool, pool + 1025, halo + 1})
        LAUNCH(fill, 1, nullptr, size_t{1}, data, 0.0F);
    check(cudaHostUnregister(halo));
    if (is_coherent_gpu())
        LAUNCH(fill, 1, nullptr, size_t{1}, halo, 0.0F);
    check(cudaFreeHost(allocated));
    check(cudaFreeHost(flagged));
    std::free(vector);
    check(cudaDeviceReset());
}
