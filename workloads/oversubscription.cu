/* oversubscription: two arrays need one and a half times the memory of the GPU, so they evict
 * each other in every step. They are sized for a GPU of 8 MiB, unless --fill-gpu is given. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv, "--fill-gpu");
    size_t gpu_bytes = 8 * MiB, total = 0;
    if (options.has_own_flag)
        check(cudaMemGetInfo(&gpu_bytes, &total));
    const size_t state_count = gpu_bytes / 2 / sizeof(float), archive_count = 2 * state_count;
    const int steps = 4;
    MANAGED_ARRAY(float, state, gpu_bytes / 2);
    MANAGED_ARRAY(float, archive, gpu_bytes);
    if (options.is_fixed) {
        const size_t kept_bytes = gpu_bytes / 4 * 3; /* the excess and a margin */
        ADVISE(archive, kept_bytes, cudaMemAdviseSetPreferredLocation, HOST);
        ADVISE(archive, kept_bytes, cudaMemAdviseSetAccessedBy, 0);
    }
    fill_on_host(state_count, state, 0);
    fill_on_host(archive_count, archive, 0);
    for (int step = 0; step < steps; step++) {
        {
            const Region region("update");
            LAUNCH(increment, state_count, nullptr, state_count, state);
        }
        const Region region("age_archive");
        LAUNCH(increment, archive_count, nullptr, archive_count, archive);
    }
    require(peek(&archive[archive_count - 1]) == steps, "wrong value");
    check(cudaFree(archive));
    check(cudaFree(state));
}
