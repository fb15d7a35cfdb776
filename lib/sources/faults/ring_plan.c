#include "lib/sources/faults/ring_plan.h"

#include <stdlib.h>
#include <string.h>

enum { RING_MIN = 16 << 10, RING_MAX = 2 << 20, LOCAL_RANKS_MAX = 1 << 16 };

bool um_ring_plan_make(const struct um_ring_limits *limits, struct um_ring_plan *plan) {
    const uint64_t page = limits->page_size;
    const uint64_t user_pages = limits->mlock_kb * 1024 / page * limits->online_cpus;
    const uint64_t ring_pages = user_pages / limits->local_ranks / limits->rings;
    for (uint64_t bytes = RING_MAX; bytes >= RING_MIN && bytes >= page; bytes /= 2) {
        if (bytes / page + 1 > ring_pages)
            continue;
        /* Every sample takes the full size of a stack copy, so small rings get shallower copies to
         * leave room for bursts. */
        const uint32_t stack = bytes >= 1 << 20    ? UM_STACK_COPY_MAX
                               : bytes >= 64 << 10 ? UM_STACK_COPY_MAX / 2
                                                   : UM_STACK_COPY_MAX / 4;
        *plan = (struct um_ring_plan){.data_bytes = bytes, .stack_bytes = stack};
        return true;
    }
    return false;
}

uint64_t um_modest_mlock_kb(const struct um_ring_limits *limits, uint64_t memlock_bytes) {
    const uint64_t memlock_kb = memlock_bytes / 1024 / limits->online_cpus;
    return (memlock_kb < limits->mlock_kb ? memlock_kb : limits->mlock_kb) / 2;
}

/* Slurm gives a list such as "4(x2),3". */
static unsigned long largest_count(const char *list) {
    unsigned long largest = 0;
    while (list) {
        const unsigned long count = strtoul(list, NULL, 10);
        largest = count > largest ? count : largest;
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return largest;
}

uint32_t um_local_ranks(void) {
    static const char *const variables[] = {
        "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MV2_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS",
        "PALS_LOCAL_SIZE",
        "PMI_LOCAL_SIZE",
        "SLURM_STEP_TASKS_PER_NODE",
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const unsigned long count = largest_count(getenv(variables[i]));
        if (count > 0 && count <= LOCAL_RANKS_MAX)
            return (uint32_t)count;
    }
    const unsigned long ranks = largest_count(getenv("FLUX_JOB_SIZE"));
    const unsigned long nodes = largest_count(getenv("FLUX_JOB_NNODES"));
    const unsigned long count = nodes ? ranks / nodes + (ranks % nodes != 0) : 0;
    return count > 0 && count <= LOCAL_RANKS_MAX ? (uint32_t)count : 1;
}
