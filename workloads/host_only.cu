/* host-only: a history of results is managed memory, although only the host ever uses it. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 2 * MiB, count = bytes / sizeof(float);
    const int steps = 8;
    float *state = nullptr;
    float *history = nullptr;
    check(cudaMalloc(&state, bytes));
    if (options.is_fixed) {
        history = static_cast<float *>(std::malloc(steps * bytes));
        require(history != nullptr, "out of memory");
    } else {
        check(cudaMallocManaged(&history, steps * bytes));
        name_array(history, "history");
    }
    for (int step = 0; step < steps; step++) {
        const Region region("record");
        LAUNCH(fill, count, nullptr, count, state, static_cast<float>(step));
        fill_on_host(count, history + step * count, peek(state));
    }
    verify_on_host(count, history + (steps - 1) * count, steps - 1);
    if (options.is_fixed)
        std::free(history);
    else
        check(cudaFree(history));
    check(cudaFree(state));
}
