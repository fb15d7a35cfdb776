/* Nears a limit of the collector: limits frames|frees COUNT. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <stdbool.h>
#include <string.h>

#define OK(call) REQUIRE((call) == cudaSuccess)

static __attribute__((noinline)) void work_below(long frames) {
    if (frames == 0)
        host_work("deep");
    else
        work_below(frames - 1);
    __asm__ volatile("" : : : "memory"); /* no tail call */
}

static void free_in_stream_order(long count) {
    struct cudaMemLocation device = {.type = cudaMemLocationTypeDevice};
    cudaMemPool_t pool;
    OK(cudaMemGetDefaultMemPool(&pool, &device, cudaMemAllocationTypeManaged));
    void **const all = calloc((size_t)count, sizeof *all);
    REQUIRE(all);
    for (long i = 0; i < count; i++)
        OK(cudaMallocFromPoolAsync(&all[i], HOST_BYTES, pool, 0));
    for (long i = 0; i < count; i++)
        OK(cudaFreeAsync(all[i], 0));
    OK(cudaStreamSynchronize(0));
    free(all);
}

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    const bool is_deep = strcmp(arguments[1], "frames") == 0;
    (is_deep ? work_below : free_in_stream_order)(strtol(arguments[2], NULL, 10));
}
