/* The run as a whole: its processes, ranks, devices and platform. */
#ifndef UM_MODEL_RUN_H
#define UM_MODEL_RUN_H

#include "analyze/base/map.h"
#include "analyze/model/run_window.h"

struct run_rank {
    uint32_t rank;
    uint32_t measured;
};

struct run {
    VECTOR(uint32_t) processes; /* ids, by rank */
    VECTOR(struct run_rank) ranks;
    const char *command;  /* of the lowest rank that used CUDA; may be NULL */
    const char *program;  /* the same without arguments */
    uint64_t start_time;  /* of the earliest process; nanoseconds since 1970 if it is known */
    uint64_t duration_ns; /* of the longest process */
    struct run_window window;
    uint64_t page_size;
    /* Over the processes that measured anything. */
    uint32_t active_processes;
    uint64_t active_ns;
    uint64_t explicit_bytes, explicit_ns, explicit_stall_ns;
    uint64_t kernels, faulting_kernels;
    uint64_t scanned_faults, unpassed_faults;
    bool lacks_waits; /* one of them comes from a summary without estimates */
    uint32_t measured;
    uint32_t measured_system;
    uint32_t measured_times; /* by every process that used CUDA */
    uint32_t features;
    uint32_t blind_calls;
    uint32_t origins;        /* a bit for each um_origin */
    uint32_t cuda_major;     /* 0 where unknown */
    bool is_coherent;        /* the GPU reaches host memory through the host's page tables */
    bool gpu_reaches_malloc; /* in that way, or through HMM */
    bool has_gpu_node;       /* some GPU's memory is a NUMA node */
    bool is_simulated;
    bool has_lost_samples;
    uint32_t *device_numbers; /* by device id */
    bool *device_is_used;
};

void run_init(struct run *run, const struct profile *profile);
void run_finish(struct run *run);

/* Whether kernels clearly use arrays that they are not passed. A few such faults can come from
 * clock skew. */
static inline bool misses_many_arrays(const struct run *run) {
    enum { FAULTS_MIN = 8, LARGE_SHARE = 4 };
    return run->unpassed_faults >= MAX(run->scanned_faults / LARGE_SHARE, FAULTS_MIN);
}

/* The metrics that a rank measured; 0 for one that is absent. */
uint32_t run_measured_by(const struct run *run, uint32_t rank);

/* The distinct keys of TABLE_METADATA or TABLE_PROPERTIES in order, for profile_setting. */
struct setting_keys {
    VECTOR(const char *) keys;
};
struct setting_keys setting_keys_of(const struct profile *profile, enum table table);

/* The ids of a table in profile_compare's order. The caller frees them. */
uint32_t *sorted_ids(const struct profile *profile, enum table table);

#endif
