/* On Grace Hopper: the host refills a grid in every step, and a kernel uses it through a mapping.
 * The GPU never faults, but its access counters fetch the grid each time. With --once, the host
 * fills it only before the first step. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv, "--once");
    require(is_coherent_gpu(), "it needs Grace Hopper (SIM_COHERENT=1 on the simulator)");
    const size_t bytes = 4 * MiB, count = bytes / sizeof(float);
    const int steps = 6;
    MANAGED_ARRAY(float, grid, bytes);
    ADVISE(grid, bytes, cudaMemAdviseSetAccessedBy, 0);
    if (options.is_fixed) {
        ADVISE(grid, bytes, cudaMemAdviseSetPreferredLocation, 0);
        ADVISE(grid, bytes, cudaMemAdviseSetAccessedBy, HOST);
    }
    for (int step = 0; step < steps; step++) {
        if (step == 0 || !options.has_own_flag) {
            const Region region("refill");
            fill_on_host(count, grid, static_cast<float>(step));
        }
        const Region region("advance");
        LAUNCH(increment, count, nullptr, count, grid);
        check(cudaDeviceSynchronize());
    }
    require(peek(grid) == steps, "wrong value");
    check(cudaFree(grid));
}
