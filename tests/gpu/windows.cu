/* Three phases, with the profiler stopped for the second, which waits the given milliseconds first.
 * They launch 2, 4 and 8 kernels. With "managed", they take as many MiB to the GPU and back. */
#include "workloads/arrays.h"

#include <chrono>
#include <string>
#include <thread>

/* Their header is not in every installation.
 * NOLINTBEGIN(readability-redundant-declaration): only the simulator's headers have them too */
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();
/* NOLINTEND(readability-redundant-declaration) */

static void run_phase(int size, float *data, bool is_managed) {
    const size_t count = size * MiB / sizeof(float);
    if (is_managed)
        fill_on_host(count, data, 0);
    for (int launch = 0; launch < size; launch++)
        LAUNCH(increment, count, nullptr, count, data);
    check(cudaDeviceSynchronize());
    if (is_managed)
        verify_on_host(count, data, static_cast<float>(size));
}

int main(int argc, char **argv) {
    require(argc == 4, "give plain or managed, whether to start the profiler first, and the wait");
    const bool is_managed = std::string(argv[1]) == "managed";
    float *data[3] = {};
    for (int i = 0; i < 3; i++) {
        const size_t bytes = (2 << i) * MiB;
        check(is_managed ? cudaMallocManaged(&data[i], bytes) : cudaMalloc(&data[i], bytes));
    }
    if (std::atoi(argv[2]))
        check(cudaProfilerStart());
    run_phase(2, data[0], is_managed);
    check(cudaProfilerStop());
    std::this_thread::sleep_for(std::chrono::milliseconds(std::atoi(argv[3])));
    run_phase(4, data[1], is_managed);
    check(cudaProfilerStart());
    run_phase(8, data[2], is_managed);
}
