/* Kernels keep reading a read-mostly model that is half as large again as a GPU of 8 MiB. The host
 * has a copy of each page, so the evictions leave no record. With --prefetch, each layer is
 * prefetched before its kernel. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv, "--prefetch");
    const size_t layer_bytes = 2 * MiB, layer_count = layer_bytes / sizeof(float), layers = 6;
    const size_t first_on_gpu = options.is_fixed ? 3 : 0; /* the excess and a margin stay behind */
    const int passes = 4;
    float *sums = nullptr;
    check(cudaMallocHost(&sums, layer_bytes));
    fill_on_host(layer_count, sums, 0);
    MANAGED_ARRAY(float, model, layers *layer_bytes);
    fill_on_host(layers * layer_count, model, 1);
    ADVISE(model + first_on_gpu * layer_count, (layers - first_on_gpu) * layer_bytes,
           cudaMemAdviseSetReadMostly, 0);
    if (options.is_fixed) {
        ADVISE(model, first_on_gpu * layer_bytes, cudaMemAdviseSetPreferredLocation, HOST);
        ADVISE(model, first_on_gpu * layer_bytes, cudaMemAdviseSetAccessedBy, 0);
    }
    for (int pass = 0; pass < passes; pass++) {
        const Region region("pass");
        for (size_t layer = 0; layer < layers; layer++) {
            const float *const weights = model + layer * layer_count;
            if (options.has_own_flag && layer >= first_on_gpu)
                PREFETCH(weights, layer_bytes, 0, nullptr);
            LAUNCH(add, layer_count, nullptr, layer_count, weights, sums);
        }
    }
    check(cudaDeviceSynchronize());
    verify_on_host(layer_count, sums, passes * layers);
    check(cudaFree(model));
    check(cudaFreeHost(sums));
}
