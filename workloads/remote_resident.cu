/* remote-resident: on Grace Hopper, kernels keep using a malloc'ed table that stays in the host's
 * memory. */
#include "workloads/arrays.h"

#include <chrono>
#include <thread>

/* Too few reads of any one block for the GPU's access counters to bring it over. */
__global__ void look_up(size_t count, const float *table, size_t stride, float *sums) {
    if (thread_index() < count)
        sums[thread_index()] += table[thread_index() * stride];
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
    require(is_coherent_gpu(), "it needs Grace Hopper (SIM_COHERENT=1 on the simulator)");
    const size_t bytes = 32 * MiB, count = bytes / sizeof(float), lookups = 16;
    float *table = static_cast<float *>(std::aligned_alloc(2 * MiB, bytes));
    require(table, "out of memory");
    name_array(table, "table");
    fill_on_host(count, table, 1);
    if (options.is_fixed)
        PREFETCH(table, bytes, 0, nullptr);
    float *sums = nullptr;
    check(cudaMalloc(&sums, lookups * sizeof(float)));
    check(cudaMemset(sums, 0, lookups * sizeof(float)));
    check(cudaDeviceSynchronize());

    /* Residency is sampled, so the run must last for several sweeps. */
    const int steps = 50;
    for (int step = 0; step < steps; step++) {
        const Region region("look_up");
        LAUNCH(look_up, lookups, nullptr, lookups, table, count / lookups, sums);
        check(cudaDeviceSynchronize());
        std::this_thread::sleep_for(std::chrono::milliseconds(15));
    }
    require(peek(sums) == steps, "wrong value");
    check(cudaFree(sums));
    std::free(table);
}
