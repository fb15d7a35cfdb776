/* remote-resident: on Grace Hopper, kernels keep reading a malloc'ed table that the host filled,
 * and that therefore lies in the host's memory. */
#include "workloads/arrays.h"

#include <chrono>
#include <thread>

constexpr size_t TABLE_BYTES = 32 * MiB, THREADS = 4 * KiB;
constexpr size_t SHARE = TABLE_BYTES / sizeof(float) / THREADS;

/* The simulator runs kernels on the host, so there each thread only pays for its share. */
__global__ void sum_table(const float *table, float *sums) {
    size_t reads = SHARE;
    ON_SIMULATOR(reads = 1);
    ON_SIMULATOR(if (thread_index() == 0) sim_use(table, TABLE_BYTES));
    float sum = 0;
    for (size_t i = 0; i < reads; i++)
        sum += table[i * THREADS + thread_index()];
    sums[thread_index()] += sum / static_cast<float>(reads);
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
    require(is_coherent_gpu(), "it needs Grace Hopper (SIM_COHERENT=1 on the simulator)");
    float *table = static_cast<float *>(std::aligned_alloc(2 * MiB, TABLE_BYTES));
    require(table, "out of memory");
    name_array(table, "table");
    fill_on_host(TABLE_BYTES / sizeof(float), table, 1);
    if (options.is_fixed)
        PREFETCH(table, TABLE_BYTES, 0, nullptr);
    float *sums = nullptr;
    check(cudaMalloc(&sums, THREADS * sizeof(float)));
    check(cudaMemset(sums, 0, THREADS * sizeof(float)));
    check(cudaDeviceSynchronize());

    /* Residency is sampled, so the run must last for several sweeps. */
    const int steps = 50;
    for (int step = 0; step < steps; step++) {
        const Region region("step");
        LAUNCH(sum_table, THREADS, nullptr, table, sums);
        check(cudaDeviceSynchronize());
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    require(peek(sums) == steps, "wrong value");
    check(cudaFree(sums));
    std::free(table);
}
