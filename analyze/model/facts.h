/* The counters that findings are computed from. They merge across ranks, as metrics do. */
#ifndef UM_MODEL_FACTS_H
#define UM_MODEL_FACTS_H

#include <stdint.h>

/* The driver's unit of work. No migration crosses one. */
enum { DRIVER_BLOCK_SIZE = 2 << 20 };

/* Summaries store these numbers. "By fault" includes what the driver prefetched for a fault. */
enum fact {
    /* Flows: bytes that migrated, with their copy time and their share of stalls. */
    FACT_ARRIVAL,   /* to a GPU by fault, and none of the next three */
    FACT_RETURN,    /* to a GPU by fault after leaving by fault; peak: round trips */
    FACT_REFETCH,   /* to a GPU after an eviction */
    FACT_REPEAT,    /* copied by fault to a side that had it and never gave it up */
    FACT_DEPARTURE, /* to the host by fault */
    FACT_EVICTION,
    FACT_WASTED_PREFETCH, /* left a GPU after a prefetch and before any kernel */
    FACT_HOP,             /* between GPUs by fault; peak: moves of one page */
    FACT_THRASHED_RETURN, /* returns and hops of pages that the driver had flagged */
    FACT_SHARED_RETURN,   /* returns of pages that hold several allocations; peak: round trips */
    FACT_ADVISED_COPY,    /* returns and repeats under ReadMostly */
    FACT_CHURN,           /* first use of freed allocations; peak: those that replaced another */
    FACT_PREFETCHED_TO_GPU,
    FACT_PREFETCHED_TO_HOST,
    FLOW_COUNT,

    /* Faults. Reads and writes count only after initialisation. */
    FACT_FIRST_TOUCH = 32, /* bytes: the blocks first touched on a GPU */
    FACT_HOST_READ,
    FACT_HOST_WRITE,
    FACT_GPU_READ,
    FACT_GPU_WRITE,
    FACT_UNKNOWN_ACCESS,
    FACT_ADVISED_WRITE, /* writes under ReadMostly */
    FACT_THRASHING,
    FACT_THROTTLING, /* stall_ns: the time throttled */

    /* Calls that the program made. */
    FACT_PREFETCH_TO_GPU_CALL = 48,
    FACT_PREFETCH_TO_HOST_CALL,
    FACT_READ_MOSTLY_CALL,
    FACT_PREFER_GPU_CALL,
    FACT_PREFER_HOST_CALL,
    FACT_ACCESSED_BY_GPU_CALL,
    FACT_ACCESSED_BY_HOST_CALL,

    /* Relations to `partner`. */
    FACT_SHARES_PAGE_WITH = 64, /* peak: that page's round trips */
    FACT_EVICTED_BY,
    FACT_ALLOCATED_IN, /* the function of an allocation that is named by its site */
    FACT_MAYBE_REUSED, /* an inferred range returned after the program had allocated again */

    /* Residency, as bytes summed over sweeps. "Busy" sweeps are those during which kernels ran. */
    FACT_SAMPLED = 80,
    FACT_SAMPLED_ON_HOST,
    FACT_SAMPLED_ON_GPU,
    FACT_SAMPLED_BUSY,
    FACT_SAMPLED_BUSY_ON_HOST,
    FACT_SAMPLED_TO_GPU,
    FACT_SAMPLED_TO_HOST,
    FACT_LIMIT,
};

struct tally {
    uint64_t count;
    uint64_t bytes;
    uint64_t stall_ns;
    uint64_t copy_ns;
    uint64_t peak; /* merges by maximum */
};

static inline void tally_add(struct tally *sum, const struct tally *part) {
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->stall_ns += part->stall_ns;
    sum->copy_ns += part->copy_ns;
    sum->peak = sum->peak > part->peak ? sum->peak : part->peak;
}

/* value * part / whole, rounded down, without overflow. */
static inline uint64_t prorate(uint64_t value, uint64_t part, uint64_t whole) {
    if (part == 0 || part >= whole)
        return part ? value : 0;
    uint64_t product;
    return __builtin_mul_overflow(value, part, &product)
               ? (uint64_t)((unsigned __int128)value * part / whole)
               : product / whole;
}

/* Below this, one lifetime's first faults are not worth a finding. */
enum { COLD_BYTES_MIN = 256 << 10 };

#endif
