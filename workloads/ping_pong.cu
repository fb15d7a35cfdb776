/* ping-pong: in every step the GPU writes a field and the host reads it. */
#include "workloads/arrays.h"

constexpr size_t BYTES = 4 * MiB, COUNT = BYTES / sizeof(float);

static void advance(float *field, int step, bool prefetches) {
    const Region region("advance");
    if (prefetches)
        PREFETCH(field, BYTES, 0, nullptr);
    LAUNCH(fill, COUNT, nullptr, COUNT, field, static_cast<float>(step));
}

static void diagnose(const float *field, int step, bool prefetches) {
    const Region region("diagnose");
    if (prefetches)
        PREFETCH(field, BYTES, HOST, nullptr);
    check(cudaDeviceSynchronize());
    verify_on_host(COUNT, field, static_cast<float>(step));
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
    MANAGED_ARRAY(float, field, BYTES);
    const bool prefetches = options.is_fixed && !is_coherent_gpu();
    if (options.is_fixed && !prefetches) {
        ADVISE(field, BYTES, cudaMemAdviseSetPreferredLocation, 0);
        ADVISE(field, BYTES, cudaMemAdviseSetAccessedBy, HOST);
    }
    for (int step = 0; step < 8; step++) {
        const Region region("step");
        advance(field, step, prefetches);
        diagnose(field, step, prefetches);
    }
    check(cudaFree(field));
}
