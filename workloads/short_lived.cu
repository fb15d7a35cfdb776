/* 100,000 allocations, one after another at one address, each with traffic of its own size.
 * With --faults there are 50, and each goes to the GPU and back by fault, once. */
#include "workloads/arrays.h"

constexpr size_t UNIT = 64 * KiB;

static void move_by_prefetch(float *message, size_t bytes) {
    PREFETCH(message, bytes, 0, nullptr);
    PREFETCH(message, bytes, HOST, nullptr);
    check(cudaDeviceSynchronize());
}

static void move_by_fault(float *message, size_t count) {
    fill_on_host(count, message, 1);
    LAUNCH(fill, count, nullptr, count, message, 2.0F);
    check(cudaDeviceSynchronize());
    verify_on_host(count, message, 2);
}

int main(int argc, char **argv) {
    const Options options(argc, argv, "--faults");
    const size_t messages = options.has_own_flag ? 50 : 100000;
    for (size_t i = 0; i < messages; i++) {
        const size_t bytes = (1 + i % 3) * UNIT;
        MANAGED_ARRAY(float, message, bytes);
        if (options.has_own_flag)
            move_by_fault(message, bytes / sizeof(float));
        else
            move_by_prefetch(message, bytes);
        check(cudaFree(message));
    }
}
