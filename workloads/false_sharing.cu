/* false-sharing: two small arrays share a page; only the GPU uses one, only the host the other. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t count = 256, bytes = options.is_fixed ? 2 * MiB : count * sizeof(float);
    const size_t cells = MiB;
    const int steps = 8;
    MANAGED_ARRAY(float, gpu_tallies, bytes);
    MANAGED_ARRAY(float, host_tallies, bytes);
    float *grid = nullptr;
    check(cudaMalloc(&grid, cells * sizeof(float)));
    for (int step = 1; step <= steps; step++) {
        {
            const Region region("simulate");
            LAUNCH(fill, count, nullptr, count, gpu_tallies, static_cast<float>(step));
            LAUNCH(fill, cells, nullptr, cells, grid, static_cast<float>(step));
            check(cudaDeviceSynchronize());
        }
        const Region region("bookkeeping");
        fill_on_host(count, host_tallies, static_cast<float>(step));
    }
    verify_on_host(count, host_tallies, steps);
    check(cudaFree(grid));
    check(cudaFree(host_tallies));
    check(cudaFree(gpu_tallies));
}
