/* Launches kernels on cudaMalloc memory alone, and prints what one launch costs the host. It leaves
 * the last records to the flush at exit. */
#include "workloads/arrays.h"

#include <chrono>

int main(int argc, char **argv) {
    const int launches = argc > 1 ? std::atoi(argv[1]) : 0;
    require(launches > 1, "give the number of launches");
    const size_t count = 32;
    float *data = nullptr;
    check(cudaMalloc(&data, count * sizeof(float)));
    LAUNCH(fill, count, nullptr, count, data, 1.0F);
    check(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    for (int launch = 1; launch < launches; launch++)
        LAUNCH(increment, count, nullptr, count, data);
    const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
    require(peek(data) == static_cast<float>(launches), "wrong value");
    check(cudaFree(data));
    std::printf("%.0f\n", spent.count() / (launches - 1));
}
