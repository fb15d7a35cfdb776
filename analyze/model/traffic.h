/* Classified traffic: what happened to an array's pages, through which code, and at what cost.
 * Findings are made from this. Summaries store all these numbers. */
#ifndef UM_MODEL_TRAFFIC_H
#define UM_MODEL_TRAFFIC_H

#include "analyze/base/memory.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The driver's unit of work. No migration crosses one. */
enum { DRIVER_BLOCK_SIZE = 2 << 20 };

/* History is kept in grains of the smallest page that CUDA supports, so that it is exact for any
 * page size: a larger page is several grains that always move together. */
enum { GRAIN_SIZE = 4 << 10 };

/* A page counts as bouncing once it has made this many round trips. */
enum { TRIPS_MIN = 3 };

/* Below this, the first faults of one call path's arrays are not worth a finding. */
enum { COLD_BYTES_MIN = 256 << 10 };

/* Allocations churn once a line has replaced them this often. */
enum { REPLACEMENTS_MIN = 9 };

/* A fault moves 64 KiB, so a scalar or two in a large array look like this much. */
enum { SCALAR_BYTES = 16 << 10, SCALAR_PART_BYTES = 128 << 10 };

/* Each migrated byte has one class at most, which follows from its own page's history. */
enum traffic_class {
    CLASS_NONE,
    CLASS_COLD,        /* faults move it, but not over and over */
    CLASS_FIRST_TOUCH, /* a GPU's faults create it */
    CLASS_BOUNCING,
    CLASS_THRASHING,
    CLASS_SHARED_PAGE, /* it bounces, but through faults on other arrays or on pages shared with
                          them */
    CLASS_EVICTED,
    CLASS_WASTED, /* it was prefetched, and left before any kernel ran */
    CLASS_BETWEEN_GPUS,
    CLASS_WRITTEN_COPIES, /* under ReadMostly */
    CLASS_CHURN,          /* the first uses of allocations that replace one another */
    CLASS_HOST_ONLY,
    CLASS_IN_PLACE,    /* kernels were passed it while it lay on the host */
    CLASS_OVERWRITTEN, /* a GPU's fill created it, and then the host wrote it */
    CLASS_IDLE_PREFETCH,
    CLASS_PAGEABLE_COPY,
    CLASS_COUNT,
};

/* A leg is the part that a row of traffic plays in its class, such as one direction of a round
 * trip. */
enum leg {
    /* Migrations. Their peak is a page's round trips, or its moves between GPUs. */
    LEG_TO_GPU,
    LEG_TO_HOST,
    LEG_PREFETCH,
    LEG_EVICTION,
    LEG_ARRIVAL, /* the first move of pages that then move again and again */
    MOVING_LEGS,

    /* These move nothing, but cost time. */
    LEG_FAULT = 8, /* faults without a migration; bytes: the pages that they created */
    LEG_THROTTLE,
    LEG_CREATION, /* as LEG_ARRIVAL, for pages that a GPU first touched */
    /* count: launches; bytes: the most that one pass each can have read; stall_ns: their time;
     * copy_ns: that time, times the share on the host; peak: the bytes on the host. */
    LEG_IN_PLACE,
    LEG_CALL, /* prefetches or copies; stall_ns: their time; peak: all of that line's prefetches */
    COSTLY_LEGS,

    /* These cost nothing, and only describe the class. */
    LEG_THRASH_FLAG = 16, /* peak: the most bytes in one record */
    LEG_LASTING_EVICTION, /* of pages that never came back */
    LEG_PAGE_MATE,        /* `partner` is on one of its bouncing pages */
    LEG_POOL_MATE,        /* likewise, for another piece of its pool */
    LEG_EVICTOR,          /* `partner` took its room */
    LEG_ALLOCATION,       /* count and bytes: those that were freed; peak: a site's replacements */
    LEG_PREFETCH_TO_GPU_CALL,
    LEG_PREFETCH_TO_HOST_CALL,
    LEG_ADVICE_CALL,
    /* The size of the class's pages. bytes: their sum; peak: the most that their ranges span in one
     * instance; `partner`: a piece's pool. LEG_HOST_EXTENT is for the cold pages that the host
     * reads back. */
    LEG_EXTENT,
    LEG_HOST_EXTENT,
    /* The launches that were passed it while the GPU was full. bytes: what they probably used;
     * peak: the bytes that prefer the host already. */
    LEG_PASSED,
    LEG_GPU_READ, /* faults, where there are several GPUs */
    LEG_GPU_WRITE,
};

/* A pattern says how one instance had a class of traffic. It is settled for each instance, in its
 * own process, so that neither names nor other ranks can change it. */
typedef uint64_t pattern;
#define PATTERN_BIT(number) (UINT64_C(1) << (number))

/* The advice that was in force on those pages, and the prefetches that cover some of them. */
#define HAS_READ_MOSTLY PATTERN_BIT(0)
#define HAS_PREFER_GPU PATTERN_BIT(1)
#define HAS_PREFER_HOST PATTERN_BIT(2)
#define HAS_ACCESSED_BY_GPU PATTERN_BIT(3)
#define HAS_ACCESSED_BY_HOST PATTERN_BIT(4)
#define HAS_PREFETCH_TO_GPU PATTERN_BIT(5)
#define HAS_PREFETCH_TO_HOST PATTERN_BIT(6)
#define HAS_ADVICE (HAS_PREFETCH_TO_GPU - 1)
enum { HINT_KINDS = 7 };

/* What moved the pages. */
#define BY_COUNTERS PATTERN_BIT(7) /* access counters, and no fault, brought them to the GPU */
#define BY_HEADERS PATTERN_BIT(8)  /* Kokkos's use of some View's header */
#define BY_PREFETCH PATTERN_BIT(9)
#define BY_EVICTION PATTERN_BIT(10)
#define FAULTS_TO_GPU PATTERN_BIT(11)
#define FAULTS_TO_HOST PATTERN_BIT(12)

/* What faults show of the array's use, once both sides have had it. */
#define HOST_READS PATTERN_BIT(13)
#define HOST_WRITES PATTERN_BIT(14)
#define GPU_READS PATTERN_BIT(15)
#define GPU_WRITES PATTERN_BIT(16)
#define UNKNOWN_ACCESS PATTERN_BIT(17)
#define ATOMICS PATTERN_BIT(18)
#define ACCESSES (ATOMICS * 2 - HOST_READS)

/* Which pages are concerned. The ON_HOST bits are about the cold pages that the host reads back. */
#define IS_PART PATTERN_BIT(19)
#define IS_PART_ON_HOST PATTERN_BIT(20)
#define IS_SCATTERED PATTERN_BIT(21)
#define IS_SCATTERED_ON_HOST PATTERN_BIT(22)
#define IS_SCALAR PATTERN_BIT(23)
#define VARIES_BY_STEP PATTERN_BIT(24) /* each kernel fetches only some of them */
#define ON_SEVERAL_GPUS PATTERN_BIT(25)
#define REPEATS PATTERN_BIT(26)    /* the same pages move again and again */
#define IS_DRAGGED PATTERN_BIT(27) /* it moves along with a neighbour that has its own problem */

/* How its kernels' data fits the GPU. At most one of the last three is set. */
#define GPU_IS_FULL PATTERN_BIT(28)
#define FIT_CONTENDED PATTERN_BIT(29) /* a prefetch would evict needed data */
#define FIT_TOO_LARGE PATTERN_BIT(30)
#define FIT_DOUBTFUL PATTERN_BIT(31)
#define MISFITS (FIT_CONTENDED | FIT_TOO_LARGE | FIT_DOUBTFUL)

/* The code and the memory. */
#define HOST_IS_MPI PATTERN_BIT(32)
#define HOST_MAY_BE_MPI PATTERN_BIT(33)
#define IN_CONSTRUCTOR PATTERN_BIT(34) /* a View's, which fills it with zeros */
#define MAY_BE_UNUSED PATTERN_BIT(35)  /* only prefetches tie it to a GPU */
#define IS_MISPLACED PATTERN_BIT(36)   /* those prefetches moved no data */
#define NO_GPU_USE PATTERN_BIT(37)
#define NEEDS_POOL PATTERN_BIT(38) /* several are alive at once, or come from one helper */
#define IS_SYSTEM_MEMORY PATTERN_BIT(39)
#define HAS_SIBLINGS_ON_GPU PATTERN_BIT(40) /* from its call path, in its process */
#define IS_ONE_OF_MANY PATTERN_BIT(41)      /* on shared pages that one host function touches */
#define IS_STAGED PATTERN_BIT(42) /* by way of the host, so the GPUs have no peer access */
#define IS_PINNED_MEMORY PATTERN_BIT(43)

/* How kernels use the array. One that is used in place is also sparse if the kernels are too short
 * to read much of it. */
#define IS_SPARSE PATTERN_BIT(44)        /* they use little of each block */
#define HOST_TAKES_TURNS PATTERN_BIT(45) /* the host may use it about as often as kernels do */

/* On a full GPU. */
#define IS_REFETCHED PATTERN_BIT(46) /* it is evicted later, and comes back */
#define MOSTLY_STAYS PATTERN_BIT(47) /* most launches that are passed it fetch none of it */

#define IS_TINY PATTERN_BIT(48)      /* a prefetch call takes as long as its few faults */
#define IS_UNSAMPLED PATTERN_BIT(49) /* malloc memory that is assumed to be on the host */

#define OVERRIDES_ADVICE PATTERN_BIT(50) /* prefetches to a GPU move pages that prefer the host */
#define IS_COMMON PATTERN_BIT(51)        /* several GPUs fault on the same pages, all over it */
#define SEVERAL_GPUS_WRITE PATTERN_BIT(52)
#define IS_FLOODED PATTERN_BIT(53)   /* most of its evictions happen during a memset */
#define IS_USED_ONCE PATTERN_BIT(54) /* each launch that is passed it fetches new pages */
#define IN_SLICES PATTERN_BIT(55)    /* launch after launch takes another part */
#define IN_SLICES_ON_HOST PATTERN_BIT(56)
#define PARTLY_PREFERS_HOST PATTERN_BIT(57) /* not necessarily these pages */
#define CROSSES_ONCE PATTERN_BIT(58) /* one side fills each new block, and the other uses it */
#define GROWS PATTERN_BIT(59)        /* the host keeps copying it into a larger block */
enum { PATTERN_BITS = 60 };

static inline pattern pattern_if(bool holds, pattern bits) {
    return holds ? bits : 0;
}

/* Sets of an allocation's pages. Those that bounce, hop or thrash have no page in common, nor any
 * with those that were fetched, read back or first touched. */
enum page_set {
    SET_FETCHED,
    SET_READ_BACK,
    SET_EVICTED,
    SET_WASTED,
    SET_FIRST_TOUCHED,
    SET_BOUNCING,
    SET_HOPPING,
    SET_THRASHING,
    SET_COPIED_AGAIN,
    SET_COUNT,
};

/* The pages that a class is about; SET_COUNT where it is about the whole allocation. */
enum page_set set_of_class(enum traffic_class class);

/* The code behind a row. `after` is the last launch before host code that has no frame of the
 * user's. `partner` is a name; until the rows are settled, `stack` is an unnamed partner's. */
struct code {
    uint32_t region, kernel, stack, after, partner, device;
};

struct traffic_key {
    uint32_t allocation, class, pattern_low, pattern_high, leg;
    struct code code;
};

static inline pattern pattern_of(const struct traffic_key *key) {
    return (pattern)key->pattern_high << 32 | key->pattern_low;
}

static inline void set_pattern(struct traffic_key *key, pattern bits) {
    key->pattern_low = (uint32_t)bits;
    key->pattern_high = (uint32_t)(bits >> 32);
}

/* Something recurs from this many steps on, and a loop has at least as many. */
enum { STEPS_MIN = 3 };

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
    uint64_t hidden_ns;          /* waits that other work probably hid; not part of gpu_wait_ns */
    uint64_t below_ns, above_ns; /* by how much the two sides' waits may be too high, or too low */
    /* When it happened; see tally_date. These merge by maximum, except for the occasions within one
     * process. While a process is being read they count its kernels. In a profile they count the
     * `steps` of its loop, if it has one. */
    uint64_t earliness, lateness;
    uint64_t occasions; /* how many steps had it; 0 where unknown */
    uint64_t steps, are_steps_launches;
};

/* For the schema of a relation that holds tallies. */
#define TALLY_COLUMN(member) [offsetof(struct tally, member) / sizeof(uint64_t)] = MERGE_MAX
#define TALLY_MAXIMA TALLY_COLUMN(peak), TALLY_COLUMN(earliness), TALLY_COLUMN(lateness)
#define TALLY_MERGES \
    { TALLY_MAXIMA, TALLY_COLUMN(occasions), TALLY_COLUMN(steps), TALLY_COLUMN(are_steps_launches) }

/* clang-format off */
#define TALLY_SUMS(X) \
    X(count) X(bytes) X(stall_ns) X(copy_ns) X(gpu_wait_ns) X(gpu_spared_ns) X(host_wait_ns) \
    X(host_spared_ns) X(hidden_ns) X(below_ns) X(above_ns)
/* clang-format on */

static inline void tally_add(struct tally *sum, const struct tally *part) {
#define ADD(member) sum->member += part->member;
    TALLY_SUMS(ADD)
#undef ADD
    sum->occasions += part->occasions;
    sum->peak = MAX(sum->peak, part->peak);
    sum->earliness = MAX(sum->earliness, part->earliness);
    sum->lateness = MAX(sum->lateness, part->lateness);
}

/* By bytes, then count. One whose wait is probably hidden is the lighter, as a fix there gains
 * little. */
int tally_compare(const struct tally *a, const struct tally *b);

/* Moves the fraction part/whole of a tally's sums into the result. The peaks are copied to both. */
struct tally tally_split(struct tally *tally, uint64_t part, uint64_t whole);

static inline uint64_t tally_wait_ns(const struct tally *tally) {
    return tally->gpu_wait_ns + tally->host_wait_ns;
}

static inline uint64_t tally_all_waits_ns(const struct tally *tally) {
    return tally_wait_ns(tally) + tally->hidden_ns;
}

/* Waits are estimates, and can add up to more than the run. This then scales one tally's waits down
 * in proportion. */
void tally_fit_waits(struct tally *tally, uint64_t run_ns, uint64_t all_waits_ns);

/* Prefetches still move these, so a fix spares only a part of their waits. */
static inline bool is_first_use(enum traffic_class class) {
    return class == CLASS_COLD || class == CLASS_FIRST_TOUCH;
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

/* Takes the share of `bytes` out of the time and bytes that are left, so that all shares add up
 * exactly. */
static inline uint64_t take_time(uint64_t *time_left, uint64_t *bytes_left, uint64_t bytes) {
    const uint64_t time = prorate(*time_left, bytes, *bytes_left);
    *time_left -= time;
    *bytes_left -= bytes;
    return time;
}

#endif
