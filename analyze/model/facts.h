/* The counters that findings are computed from. They merge across ranks, as metrics do. */
#ifndef UM_MODEL_FACTS_H
#define UM_MODEL_FACTS_H

#include <stdbool.h>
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
    FACT_HOP,             /* between GPUs by fault; peak: moves of one page, drags included */
    FACT_THRASHED_RETURN, /* returns and hops of pages that the driver had flagged */
    FACT_SHARED_RETURN,   /* returns of pages that hold several allocations; peak: round trips */
    FACT_ADVISED_COPY,    /* returns and repeats under ReadMostly */
    FACT_CHURN,           /* freed allocations and their first use; peak: replacements */
    FACT_PREFETCHED_TO_GPU,
    FACT_PREFETCHED_TO_HOST,
    FACT_REFETCH_BY_PREFETCH, /* a part of FACT_REFETCH */
    FACT_DRAG,                /* between GPUs by prefetch; peak: as for FACT_HOP */
    FLOW_COUNT,

    /* Faults. Reads and writes count only after initialisation. */
    FACT_FIRST_TOUCH = 32, /* bytes: the blocks first touched on a GPU */
    FACT_HOST_READ,
    FACT_HOST_WRITE,
    FACT_GPU_READ,
    FACT_GPU_WRITE,
    FACT_UNKNOWN_ACCESS,
    FACT_ADVISED_WRITE, /* writes under ReadMostly */
    FACT_THRASHING,     /* bytes: the returns of its pages before they were flagged */
    FACT_THROTTLING,    /* stall_ns: the time throttled */
    FACT_HOST_ONLY,     /* the CPU faults of an instance that no record ties to a GPU */
    FACT_MAYBE_ON_GPU,  /* an instance without flows that some other record ties to a GPU */
    FACT_FETCHING_STEP, /* kernels that fetched it, and bytes; only returns before any eviction */
    FACT_OVERLAP,       /* freed allocations of one site that were alive together */
    FACT_ATOMIC,        /* faults of atomic operations on its pages, at any time */

    /* Calls that the program made. */
    FACT_PREFETCH_TO_GPU_CALL = 48,
    FACT_PREFETCH_TO_HOST_CALL,
    FACT_READ_MOSTLY_CALL,
    FACT_PREFER_GPU_CALL,
    FACT_PREFER_HOST_CALL,
    FACT_ACCESSED_BY_GPU_CALL,
    FACT_ACCESSED_BY_HOST_CALL,

    /* Relations to `partner`. Until the rows are settled, `stack` is an unnamed partner's. */
    FACT_SHARES_PAGE_WITH = 64, /* peak: that page's round trips */
    FACT_EVICTED_BY,
    FACT_ALLOCATED_IN, /* the function of an allocation that is named by its site */
    FACT_MAYBE_REUSED, /* an inferred range returned after the program had allocated again */
    FACT_SHARES_POOL_PAGE_WITH, /* a piece of the same pool; bytes: those that returned with it */

    /* How full the GPU was at an allocation's evictions. Each peak is in bytes. */
    FACT_ROOM = 72,       /* peak: the managed memory that it held */
    FACT_EVICTED_AT_ONCE, /* peak: what had been evicted and had not come back */
    FACT_EXCESS,          /* peak: the part of that which came back later */
    FACT_OVERFLOW,        /* this kernel evicted what it had fetched itself */
    FACT_CROWDED_OUT,     /* this kernel evicted something that it uses, or may well use */
    FACT_CONTENDED,       /* this kernel fetched several arrays, and evicted some of one of them */
    FACT_DEVICE_MEMORY,   /* peak: all the process's cudaMalloc memory there */
    FACT_DEVICE_SITE,     /* peak: that of the site with the most, whose stack this is */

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

/* Whether a fact leaves it open that only the host uses the allocation. */
static inline bool is_host_fact(uint32_t fact) {
    return fact == FACT_HOST_ONLY || fact == FACT_HOST_READ || fact == FACT_HOST_WRITE ||
           fact == FACT_CHURN || fact == FACT_OVERLAP || fact == FACT_ALLOCATED_IN;
}

/* Summaries store these by position. */
struct tally {
    uint64_t count;
    uint64_t bytes;
    uint64_t stall_ns;
    uint64_t copy_ns;
    uint64_t peak; /* merges by maximum */
    /* Estimates: how long each side waited for these bytes, and how much less it would wait for a
     * prefetch of them. */
    uint64_t gpu_wait_ns, gpu_spared_ns;
    uint64_t host_wait_ns, host_spared_ns;
    uint64_t hidden_ns; /* waits that other work probably hid; not part of gpu_wait_ns */
};

static inline void tally_add(struct tally *sum, const struct tally *part) {
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->stall_ns += part->stall_ns;
    sum->copy_ns += part->copy_ns;
    sum->peak = sum->peak > part->peak ? sum->peak : part->peak;
    sum->gpu_wait_ns += part->gpu_wait_ns;
    sum->gpu_spared_ns += part->gpu_spared_ns;
    sum->host_wait_ns += part->host_wait_ns;
    sum->host_spared_ns += part->host_spared_ns;
    sum->hidden_ns += part->hidden_ns;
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

/* The part of what is left that `bytes` take, so that the parts add up to the nanosecond. */
static inline uint64_t take_time(uint64_t *time_left, uint64_t *bytes_left, uint64_t bytes) {
    const uint64_t time = prorate(*time_left, bytes, *bytes_left);
    *time_left -= time;
    *bytes_left -= bytes;
    return time;
}

/* The times of `bytes` out of a tally's bytes, and nothing else. */
static inline struct tally tally_times_of(const struct tally *whole, uint64_t bytes) {
    return (struct tally){.stall_ns = prorate(whole->stall_ns, bytes, whole->bytes),
                          .copy_ns = prorate(whole->copy_ns, bytes, whole->bytes),
                          .gpu_wait_ns = prorate(whole->gpu_wait_ns, bytes, whole->bytes),
                          .gpu_spared_ns = prorate(whole->gpu_spared_ns, bytes, whole->bytes),
                          .host_wait_ns = prorate(whole->host_wait_ns, bytes, whole->bytes),
                          .host_spared_ns = prorate(whole->host_spared_ns, bytes, whole->bytes),
                          .hidden_ns = prorate(whole->hidden_ns, bytes, whole->bytes)};
}

/* What a fault costs where no line can be fitted. */
enum { GPU_FAULT_NS = 50000, HOST_FAULT_NS = 20000 };

/* A page bounces from this many round trips on. */
enum { TRIPS_MIN = 3 };

/* What some of an allocation's pages did. Summaries store these numbers. */
enum mark {
    MARK_FAULTED_IN,
    MARK_READ_BACK, /* went to the host by fault, and does not bounce */
    MARK_EVICTED,
    MARK_WASTED, /* as FACT_WASTED_PREFETCH */
    MARK_FIRST_TOUCHED,
    MARK_BOUNCED,
    MARK_HOPPED, /* bounced between GPUs */
    MARK_THRASHED,
    MARK_COUNT,
};

/* History is kept in grains of the smallest page that CUDA supports, so that it is exact for any
 * page size: a larger page is several grains that always move together. */
enum { GRAIN_SIZE = 4 << 10 };

/* Below this, a row's first faults are not worth a finding. */
enum { COLD_BYTES_MIN = 256 << 10 };

#endif
