/* What an event is, as far as the history of its pages shows when it happens. An array's flows get
 * their classes when its life ends, since only then is it known whether early trips were the start
 * of many. */
#ifndef UM_PAGES_FLOWS_H
#define UM_PAGES_FLOWS_H

#include "analyze/base/memory.h"
#include "analyze/model/metrics.h"
#include "analyze/model/traffic.h"
#include "analyze/names/ids.h"
#include "lib/format/events.h"

#include <stdbool.h>

enum flow {
    /* Each migrated byte is one of these. "Early" is before its page bounces. */
    FLOW_NONE,
    FLOW_ARRIVAL,
    FLOW_EARLY_RETURN,
    FLOW_RETURN,
    FLOW_THRASHED_RETURN,
    FLOW_EARLY_DEPARTURE,
    FLOW_DEPARTURE,
    FLOW_THRASHED_DEPARTURE,
    FLOW_EARLY_HOP,
    FLOW_HOP,
    FLOW_EARLY_DRAG, /* between GPUs by prefetch */
    FLOW_DRAG,
    FLOW_EVICTION,
    FLOW_REFETCH,
    FLOW_REFETCH_BY_PREFETCH,
    FLOW_PREFETCH_TO_GPU,
    FLOW_PREFETCH_TO_HOST,
    FLOW_WASTE_PULLED_BACK,
    FLOW_WASTE_EVICTED,
    FLOW_WASTE_RETURN,
    FLOW_COPY_TO_GPU, /* again, under ReadMostly */
    FLOW_COPY_TO_HOST,
    FLOW_REPEAT, /* to a side that had it already, for no known reason */
    FLOW_REUSE,  /* likewise, where the address has probably been allocated again */
    MIGRATION_FLOWS,

    FLOW_FIRST_TOUCH = 32,
    FLOW_HOST_FAULT,
    FLOW_ADVISED_WRITE,
    FLOW_THROTTLE,
    FLOW_THRASH_FLAG,
    FLOW_PAGE_MATE,
    FLOW_POOL_MATE,
    FLOW_EVICTOR,
    FLOW_OWN_EVICTION,  /* it made room for a fault on the same array */
    FLOW_FETCHING_STEP, /* kernels that fetched it, and bytes; before any eviction, only returns */
    FLOW_OWN_FETCH,     /* faults, in each direction, on pages that it has to itself */
    FLOW_OWN_DEPARTURE,
    /* Launches that were passed it on the host, with the tally of LEG_IN_PLACE. */
    FLOW_IN_PLACE,
    FLOW_IN_PLACE_SPARSE,
    FLOW_IN_PLACE_EVICTED,
    FLOW_HOST_TURN,   /* those of them before which the host had time to use it; bytes: its size */
    FLOW_KERNEL_TURN, /* those, and the first of each other kernel's launches in a row */
    FLOW_EXPOSURE,    /* stall_ns: its share, by bytes, of the time of all those launches */
    FLOW_PASSED,      /* stall_ns: the time of those launches */
    FLOW_BLOCK_VISIT, /* a block that had nothing on a GPU got some pages there on demand */
    FLOW_BLOCK_TOUCH, /* that, or a kernel that runs alone first fetched some of a block */
    FLOW_OVERWRITE,   /* the host's writes took pages that one fill had made; peak: its launches */
    FLOW_COMMON_HOP,  /* a GPU faulted on a page that had come to another GPU for a fault too */
    FLOW_FAULTED_HOP, /* any other fault on another GPU's page */
    FLOW_EMPTY_HOP,   /* either, while only that kernel can have put data in it */
    FLOW_GPU_READ,
    FLOW_GPU_WRITE,
    FLOW_PREFETCH_CALL, /* these four have the tally of LEG_CALL */
    FLOW_USEFUL_PREFETCH,
    FLOW_FROM_PAGEABLE,
    FLOW_TO_PAGEABLE,
    FLOW_COUNT,
};

/* A step is the number of kernels that had begun. The first is kept so that it merges by maximum.
 */
static inline void tally_date(struct tally *tally, uint64_t step) {
    tally->occasions += tally->earliness == 0 || tally->lateness != step;
    tally->earliness = tally->earliness ? tally->earliness : UINT32_MAX - MIN(step, UINT32_MAX - 1);
    tally->lateness = step;
}

static inline uint64_t first_step_of(const struct tally *tally) {
    return tally->earliness ? UINT32_MAX - tally->earliness : 0;
}

/* The driver serves a fault with up to three migration records: the faulted pages, and what its
 * prefetcher adds on either side. Any other migration stands alone. */
struct batch {
    const struct um_event *records[3]; /* in order of time and address */
    const struct um_event *main;       /* the faulted one, or the only one */
    uint32_t count;
    uint64_t bytes, copy_ns;
};

enum side { SIDE_NONE, SIDE_HOST, SIDE_GPU };

struct move {
    enum direction direction;
    enum um_cause cause;
    struct gpu_ordinal gpu;  /* between GPUs, the destination */
    struct gpu_ordinal peer; /* between GPUs, the source */
    uint64_t time;
    uint64_t kernels_ended; /* the latest end of a kernel begun so far on its GPU */
    bool is_counted;        /* in round trips and hops */
    bool is_staged;         /* to the host, but only on the way to another GPU */
    bool is_read_mostly;
    bool sees_host_writes; /* the log has CPU faults */
};

static inline bool is_by_fault(enum um_cause cause) {
    return cause == UM_CAUSE_FAULT || cause == UM_CAUSE_DRIVER_PREFETCH;
}

/* Because a processor used the page, or its neighbour. */
static inline bool is_on_demand(enum um_cause cause) {
    return is_by_fault(cause) || cause == UM_CAUSE_ACCESS_COUNTER;
}

/* Whether a migration shows that an earlier one of its pages was not recorded. */
enum gap {
    GAP_NONE,
    GAP_UNLESS_ADVISED, /* cudaMemAdvise could explain it too */
    GAP_CERTAIN,
};

/* What a migration was. bytes[flow] is set only where the flow's bit is in `present`. */
struct flows {
    uint32_t present;
    uint32_t trips; /* the most round trips of any page that returned */
    uint32_t hops;
    enum gap gap;
    bool is_common;        /* as for FLOW_COMMON_HOP */
    uint64_t last_arrival; /* in its block; 0 where that had nothing on a GPU */
    uint64_t bytes[MIGRATION_FLOWS];
};

static inline uint64_t flows_bytes(const struct flows *flows, enum flow flow) {
    return flows->present >> flow & 1 ? flows->bytes[flow] : 0;
}

static inline void flows_add(struct flows *flows, enum flow flow, uint64_t bytes) {
    flows->bytes[flow] = flows_bytes(flows, flow) + bytes;
    flows->present |= 1U << flow;
}

#endif
