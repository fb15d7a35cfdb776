/* What is known of where an instance lies, for those that kernels may use in place. */
#ifndef UM_OWNERS_PLACEMENT_H
#define UM_OWNERS_PLACEMENT_H

#include "analyze/base/memory.h"
#include "lib/format/events.h"

struct host_part {
    uint64_t bytes;
    uint64_t evicted_bytes;  /* those of them that a full GPU put there */
    uint32_t advice;         /* in force on some of them */
    uint32_t mapped_holders; /* of the other pages: a bit for each GPU where others can use them */
    bool is_guess;           /* a later sample may disprove it */
};

/* Zeroed is nothing. */
struct placement {
    struct host_part on_host;
    uint64_t version; /* of the scene, when that was worked out */
    /* As of the last kernel that was passed it on the host. */
    uint64_t host_busy_ns;
    uint64_t excess_bytes; /* those that were evicted */
    uint32_t log_kernel;
    bool was_used;

    /* Of a root in malloc memory. The check is the first sweep after its first launch. */
    VECTOR(struct um_residency) slices; /* the last sample of each */
    uint64_t checked_at, checked_bytes, checked_on_host;
};

#endif
