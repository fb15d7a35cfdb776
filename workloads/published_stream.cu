/* Five passes over twice the GPU's memory, after github.com/LutzCle/unified-memory-debugging. */
#include "workloads/published.h"

constexpr size_t TILE = 4 * MiB, STRIDE = 4 * KiB;
constexpr int PASSES = 5;

__global__ void scan(size_t bytes, const char *data, int *found) {
    if (thread_index() * STRIDE < bytes && data[thread_index() * STRIDE] != 0)
        *found = 1;
    ON_SIMULATOR(if (thread_index() * STRIDE < bytes)
                     sim_use(data + thread_index() * STRIDE, STRIDE));
}

static void pass(bool has_tiles, const char *data, size_t bytes, int *found) {
    const size_t part = has_tiles ? TILE : bytes;
    for (size_t at = 0; at < bytes; at += part) {
        if (has_tiles)
            PREFETCH(data + at, part, 0, nullptr);
        LAUNCH(scan, part / STRIDE, nullptr, part, data + at, found);
    }
}

int main(int argc, char **argv) {
    const Variant variant(argc, argv, {"accessed-by", "prefer-host", "tiles"});
    size_t free_bytes = 0, gpu_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &gpu_bytes));
    const size_t bytes = 2 * gpu_bytes / TILE * TILE;
    MANAGED_ARRAY(char, data, bytes);
    int *found = nullptr;
    check(cudaMallocHost(&found, sizeof *found));
    if (variant.has("prefer-host"))
        ADVISE(data, bytes, cudaMemAdviseSetPreferredLocation, HOST);
    if (variant.has("accessed-by"))
        ADVISE(data, bytes, cudaMemAdviseSetAccessedBy, 0);
    std::memset(data, 0, bytes);
    time_phase("all", [&] {
        for (int i = 1; i < PASSES; i++)
            pass(variant.has("tiles"), data, bytes, found);
        time_phase("last", [&] { pass(variant.has("tiles"), data, bytes, found); });
    });
}
