/* Timelines see each attributed event as it passes, since a profile keeps no times. */
#ifndef UM_MODEL_OBSERVER_H
#define UM_MODEL_OBSERVER_H

#include "analyze/model/profile.h"

enum observation_kind {
    SEEN_PROCESS,     /* first; the rest belong to it. process, cell.rank, start, end */
    SEEN_THREAD_NAME, /* cell.thread, name */
    SEEN_REGION,      /* as it closes. cell.thread, cell.region, name, depth, start, end */
    SEEN_MARK,        /* cell.thread, name, start */
    SEEN_OPERATION,   /* cell (kernel is its name), stream, start, end */
    /* One owner's part. cell, instance, direction, address, bytes, copy_ns, start, end */
    SEEN_MIGRATION,
    SEEN_CPU_FAULT, /* cell, instance, address, start */
    SEEN_GPU_FAULT, /* cell, instance, address, start, end */
    SEEN_STALL,     /* one owner's share of a fault. cell, instance, stall_ns, start, end */
    /* The time of a migration whose bytes had no owner. cell, instance that pays, copy_ns, start */
    SEEN_UNOWNED_COPY,
    SEEN_RESIDENCY, /* instance, address, bytes, host_bytes, gpu_bytes, start */
    /* A kernel that was passed an array on the host. cell, instance, address, bytes, start, end */
    SEEN_IN_PLACE,
    /* A kernel as it begins or a region as it closes, where it may be a step. repeat, start, end,
     * and for a kernel its position among the kernels, from 1. */
    SEEN_RUN,
    SEEN_RESUMPTION, /* a capture window opens */
    /* Last, where the process has a main loop: the `repeat` that runs once in each step, its name,
     * the count of steps, and as position the kernels in a step, or 0 where a region marks it. */
    SEEN_LOOP,
    /* After all of an instance's events, as only then is its name known: instance,
     * cell.allocation, address, bytes, start, end. An inferred range comes as several instances. */
    SEEN_INSTANCE,
};

/* Times are nanoseconds on the log's clock. Ids are the profile's, and `cell` has every dimension
 * but allocation and instance. Migrations and faults outside the time filter are left out. */
struct observation {
    enum observation_kind kind;
    uint64_t start;
    uint64_t end;
    struct cell cell;
    uint32_t process;
    uint32_t instance; /* unique within the process; 0 is unattributed */
    uint32_t name;
    uint32_t depth;
    uint32_t stream;
    enum direction direction;
    uint64_t address;
    uint64_t bytes;
    uint64_t stall_ns;
    uint64_t copy_ns;
    uint64_t host_bytes;
    uint64_t gpu_bytes;
    uint32_t repeat;
    uint64_t position;
    uint64_t count;
};

struct observer {
    void (*see)(void *context, const struct observation *observation);
    void *context;
};

#endif
