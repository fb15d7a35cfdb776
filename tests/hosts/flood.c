/* Makes far more records than the memory cap holds, then creates the file in its argument. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>

enum { RECORDS = 1000 * 1000, RANGES = 100 * 1000, ALLOCATIONS = 1000 };

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    char *const data = host_allocate();
    const long before = peak_kib();
    nvtxRangePushA("outer");
    sim_pump(data, HOST_BYTES, RECORDS);
    for (int i = 0; i < RANGES; i++) {
        nvtxRangePushA("inner");
        nvtxRangePop();
    }
    for (int i = 0; i < ALLOCATIONS; i++)
        cudaFree(host_allocate());
    nvtxRangePop();
    printf("%ld\n", peak_kib() - before);
    FILE *const done = fopen(arguments[1], "w");
    REQUIRE(done && fclose(done) == 0);
}
