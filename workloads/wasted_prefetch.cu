/* wasted-prefetch: an array is sent to the GPU too early, and the host pulls it back. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 8 * MiB, count = bytes / sizeof(float);
    MANAGED_ARRAY(float, samples, bytes);
    {
        const Region region("load");
        fill_on_host(count, samples, 1);
        if (!options.is_fixed)
            PREFETCH(samples, bytes, 0, nullptr);
        check(cudaDeviceSynchronize());
    }
    {
        const Region region("validate");
        verify_on_host(count, samples, 1);
    }
    {
        const Region region("process");
        if (options.is_fixed)
            PREFETCH(samples, bytes, 0, nullptr);
        LAUNCH(increment, count, nullptr, count, samples);
    }
    require(peek(samples) == 2, "wrong value");
    check(cudaFree(samples));
}
