/* gpu-first-touch: a kernel is the first to touch an array, and faults to create every page. */
#include "workloads/arrays.h"

int main(int argc, char **argv) {
    const Options options(argc, argv);
    const size_t bytes = 16 * MiB, count = bytes / sizeof(float);
    MANAGED_ARRAY(float, workspace, bytes);
    {
        const Region region("initialise");
        if (options.is_fixed)
            PREFETCH(workspace, bytes, 0, nullptr);
        LAUNCH(fill, count, nullptr, count, workspace, 1.0F);
    }
    require(peek(&workspace[count - 1]) == 1, "wrong value");
    check(cudaFree(workspace));
}
