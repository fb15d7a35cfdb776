/* demand-migration: two arrays reach the GPU fault by fault, and one comes back the same way. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 4 * MiB, count = bytes / sizeof(float);
    MANAGED_ARRAY(float, x, bytes);
    MANAGED_ARRAY(float, y, bytes);
    {
        const Region region("initialise");
        fill_on_host(count, x, 1);
        fill_on_host(count, y, 2);
    }
    {
        const Region region("add");
        if (options.is_fixed) {
            PREFETCH(x, bytes, 0, nullptr);
            PREFETCH(y, bytes, 0, nullptr);
        }
        LAUNCH(add, count, nullptr, count, x, y);
    }
    {
        const Region region("verify");
        if (options.is_fixed)
            PREFETCH(y, bytes, HOST, nullptr);
        check(cudaDeviceSynchronize());
        verify_on_host(count, y, 3);
    }
    check(cudaFree(x));
    check(cudaFree(y));
}
