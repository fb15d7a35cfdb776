/* harmful-advice: an array is marked read-mostly, yet the GPU rewrites it in every step, and
 * must fault on each page to withdraw the copy that the host holds. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 2 * MiB, count = bytes / sizeof(float);
    MANAGED_ARRAY(float, weights, bytes);
    if (!options.is_fixed)
        ADVISE(weights, bytes, cudaMemAdviseSetReadMostly, 0);
    for (int step = 0; step < 5; step++) {
        {
            const Region region("train");
            LAUNCH(fill, count, nullptr, count, weights, static_cast<float>(step));
            check(cudaDeviceSynchronize());
        }
        const Region region("checkpoint");
        verify_on_host(count, weights, static_cast<float>(step));
    }
    check(cudaFree(weights));
}
