/* read-only-sharing: the host and the GPU take turns reading a table that never changes. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 4 * MiB, count = bytes / sizeof(float);
    const int steps = 8;
    MANAGED_ARRAY(float, table, bytes);
    float *sums = nullptr;
    check(cudaMalloc(&sums, bytes));
    check(cudaMemset(sums, 0, bytes));
    fill_on_host(count, table, 1);
    if (options.is_fixed)
        ADVISE(table, bytes, cudaMemAdviseSetReadMostly, 0);
    for (int step = 0; step < steps; step++) {
        {
            const Region region("gpu_lookup");
            LAUNCH(add, count, nullptr, count, table, sums);
            check(cudaDeviceSynchronize());
        }
        const Region region("host_lookup");
        verify_on_host(count, table, 1);
    }
    require(peek(sums) == steps, "wrong sum");
    check(cudaFree(sums));
    check(cudaFree(table));
}
