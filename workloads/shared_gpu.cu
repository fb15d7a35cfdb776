/* shared-gpu: every rank of a node uses GPU 0. The data of one rank fits there, that of two does
 * not. It is sized for a GPU of 8 MiB, unless --fill-gpu is given. */
#include "workloads/arrays.h"

/* What a job script would do; it must precede the first CUDA call. */
static void choose_own_gpu() {
    const char *rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    if (!rank)
        rank = std::getenv("SLURM_LOCALID");
    setenv("CUDA_VISIBLE_DEVICES", rank ? rank : "0", 1);
}

int main(int argc, char **argv) {
    const Options options(argc, argv, "--fill-gpu");
    if (options.is_fixed)
        choose_own_gpu();
    size_t available = 0, gpu_bytes = 8 * MiB;
    if (options.has_own_flag)
        check(cudaMemGetInfo(&available, &gpu_bytes));
    const size_t bytes = gpu_bytes / 4 * 3, count = bytes / sizeof(float);
    const int steps = 6;
    MANAGED_ARRAY(float, particles, bytes);
    fill_on_host(count, particles, 0);
    for (int step = 0; step < steps; step++) {
        const Region region("push");
        LAUNCH(increment, count, nullptr, count, particles);
    }
    require(peek(&particles[count - 1]) == steps, "wrong value");
    check(cudaFree(particles));
}
