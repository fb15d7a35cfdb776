/* gpu-bounce: two GPUs take turns updating one array. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 2 * MiB, count = bytes / sizeof(float);
    const int turns = 12;
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    require(devices >= 2, "it needs two GPUs (SIM_DEVICES=2 on the simulator)");
    MANAGED_ARRAY(float, boundary, bytes);
    if (options.is_fixed) {
        ADVISE(boundary, bytes, cudaMemAdviseSetPreferredLocation, 0);
        ADVISE(boundary, bytes, cudaMemAdviseSetAccessedBy, 1);
    }
    for (int turn = 0; turn < turns; turn++) {
        const Region region(turn % 2 ? "right_half" : "left_half");
        check(cudaSetDevice(turn % 2));
        LAUNCH(fill, count, nullptr, count, boundary, static_cast<float>(turn));
        check(cudaDeviceSynchronize());
    }
    require(peek(boundary) == turns - 1, "wrong value");
    check(cudaFree(boundary));
}
