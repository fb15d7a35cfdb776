/* allocation-churn: every step allocates its scratch space, faults it in and frees it. */
#include "workloads/arrays.h"

constexpr size_t BYTES = 2 * MiB, COUNT = BYTES / sizeof(float);

static float *create_scratch() {
    MANAGED_ARRAY(float, scratch, BYTES);
    return scratch;
}

int main(int argc, char **argv) {
    const Options options(argc, argv);
    float *const kept = options.is_fixed ? create_scratch() : nullptr;
    for (int step = 0; step < 16; step++) {
        const Region region("step");
        float *scratch = kept ? kept : create_scratch();
        LAUNCH(fill, COUNT, nullptr, COUNT, scratch, static_cast<float>(step));
        require(peek(scratch) == static_cast<float>(step), "wrong value");
        if (!kept)
            check(cudaFree(scratch));
    }
    check(cudaFree(kept));
}
