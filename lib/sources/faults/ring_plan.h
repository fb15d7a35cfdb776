/* Sizes perf's rings so that all ranks of a node together stay within perf_event_mlock_kb. Beyond
 * it the kernel charges RLIMIT_MEMLOCK, which the job needs for its network buffers. */
#ifndef UM_FAULTS_RING_PLAN_H
#define UM_FAULTS_RING_PLAN_H

#include <stdbool.h>
#include <stdint.h>

enum { UM_STACK_COPY_MAX = 16 << 10 };

struct um_ring_limits {
    uint64_t mlock_kb; /* for each user and online CPU */
    uint32_t online_cpus;
    uint32_t rings; /* one for each CPU that this process may run on */
    uint32_t local_ranks;
    uint32_t page_size;
};

struct um_ring_plan {
    uint64_t data_bytes; /* a power of two; the kernel adds a header page */
    uint32_t stack_bytes;
};

/* False if not even the smallest useful rings fit. */
bool um_ring_plan_make(const struct um_ring_limits *limits, struct um_ring_plan *plan);

/* The mlock_kb for the default sampling. It leaves half of the limit to the user's own perf tools,
 * and half of RLIMIT_MEMLOCK to io_uring, which counts all of a user's rings against that limit. */
uint64_t um_modest_mlock_kb(const struct um_ring_limits *limits, uint64_t memlock_bytes);

/* The most ranks on one node that the launcher's variables name, or 1. */
uint32_t um_local_ranks(void);

#endif
