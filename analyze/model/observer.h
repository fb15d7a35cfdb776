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
    SEEN_MIGRATION,   /* one owner's part. cell, instance, direction, address, bytes, start, end */
    SEEN_CPU_FAULT,   /* cell, instance, address, start */
    SEEN_GPU_FAULT,   /* cell, instance, address, start, end */
    SEEN_STALL,       /* one owner's share of a fault. cell, instance, stall_ns, start, end */
    SEEN_RESIDENCY,   /* instance, address, bytes, host_bytes, gpu_bytes, start */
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
    uint64_t host_bytes;
    uint64_t gpu_bytes;
};

struct observer {
    void (*see)(void *context, const struct observation *observation);
    void *context;
};

#endif
