/* The host and a kernel take turns at all pages of a table, faster than they can move. The driver
 * throttles those pages together, so the GPU waits once for all of them. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 256 * KiB, count = bytes / sizeof(float);
    const int turns = 16;
    MANAGED_ARRAY(float, table, bytes);
    if (options.is_fixed) {
        ADVISE(table, bytes, cudaMemAdviseSetPreferredLocation, HOST);
        ADVISE(table, bytes, cudaMemAdviseSetAccessedBy, 0);
    }
    for (int turn = 1; turn <= turns; turn++) {
        const Region region("turn");
        fill_on_host(count, table, static_cast<float>(turn));
        LAUNCH(increment, count, nullptr, count, table);
        check(cudaDeviceSynchronize());
    }
    require(peek(table) == turns + 1, "wrong value");
    check(cudaFree(table));
}
