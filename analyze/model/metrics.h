/* The figures of a row. */
#ifndef UM_MODEL_METRICS_H
#define UM_MODEL_METRICS_H

#include "lib/format/values.h"

#include <stdbool.h>
#include <stdint.h>

/* M(column, NAME, name, heading, unit, the counters that measure it). Summaries store a metric in
 * its column, so a new one takes the next free number, on any line. */
/* clang-format off */
#define METRICS(M) \
    M(0, HTOD_BYTES, "htod_bytes", "TO GPU", BYTES, HTOD) \
    M(1, HTOD_COUNT, "htod_count", "TO GPU #", COUNT, HTOD) \
    M(2, DTOH_BYTES, "dtoh_bytes", "TO HOST", BYTES, DTOH) \
    M(3, DTOH_COUNT, "dtoh_count", "TO HOST #", COUNT, DTOH) \
    M(4, DTOD_BYTES, "dtod_bytes", "GPU-GPU", BYTES, DTOD) \
    M(5, DTOD_COUNT, "dtod_count", "GPU-GPU #", COUNT, DTOD) \
    M(6, CPU_FAULTS, "cpu_faults", "CPU FLT", COUNT, CPU_FAULT) \
    M(7, GPU_FAULTS, "gpu_faults", "GPU FLT", COUNT, GPU_FAULT) \
    M(8, GPU_FAULT_GROUPS, "gpu_fault_groups", "GROUPS", COUNT, GPU_FAULT) \
    M(9, GPU_STALL_NS, "gpu_stall_ns", "STALL", NANOSECONDS, GPU_FAULT) \
    M(10, COPY_NS, "copy_ns", "COPY", NANOSECONDS, ANY_MOVE) \
    M(11, THRASHING_EVENTS, "thrashing_events", "THRASH", COUNT, THRASHING) \
    M(12, THROTTLE_NS, "throttle_ns", "THROTTLE", NANOSECONDS, THROTTLING) \
    M(13, REMOTE_MAP_BYTES, "remote_map_bytes", "REMOTE", BYTES, REMOTE_MAP) \
    M(14, ROUND_TRIPS, "round_trips", "TRIPS", COUNT, HOST_MOVE) \
    M(15, FAULT_BYTES, "bytes_by_cause.fault", "FAULTED", BYTES, ANY_MOVE) \
    M(16, DRIVER_PREFETCH_BYTES, "bytes_by_cause.driver_prefetch", "BY DRIVER", BYTES, ANY_MOVE) \
    M(17, USER_PREFETCH_BYTES, "bytes_by_cause.user_prefetch", "PREFETCHED", BYTES, ANY_MOVE) \
    M(18, EVICTION_BYTES, "bytes_by_cause.eviction", "EVICTED", BYTES, ANY_MOVE) \
    M(19, ACCESS_COUNTER_BYTES, "bytes_by_cause.access_counter", "BY COUNTER", BYTES, ANY_MOVE) \
    M(20, UNKNOWN_CAUSE_BYTES, "bytes_by_cause.unknown", "UNKNOWN", BYTES, ANY_MOVE) \
    M(21, GPU_TIME_NS, "gpu_time_ns", "GPU TIME", NANOSECONDS, NONE) \
    M(22, LAUNCHES, "launches", "LAUNCHES", COUNT, NONE) \
    M(23, WALL_NS, "wall_ns", "WALL", NANOSECONDS, NONE) \
    M(24, ENTRIES, "entries", "ENTRIES", COUNT, NONE) \
    M(25, IN_PLACE_NS, "in_place_ns", "IN PLACE", NANOSECONDS, NONE)
/* clang-format on */

#define DECLARE_METRIC(column, NAME, ...) METRIC_##NAME = (column),
#define COUNT_METRIC(...) +1 /* NOLINT(bugprone-macro-parentheses): a term of a sum */
enum metric { METRICS(DECLARE_METRIC) METRIC_COUNT = 0 METRICS(COUNT_METRIC) };

/* These belong to code, and not to any allocation. A region's figures include the regions inside
 * it. */
enum {
    KERNEL_TIMES = 1 << METRIC_GPU_TIME_NS | 1 << METRIC_LAUNCHES,
    REGION_TIMES = 1 << METRIC_WALL_NS | 1 << METRIC_ENTRIES,
    CODE_TIMES = KERNEL_TIMES | REGION_TIMES,
};

/* A kernel's time counts for each of its arrays, so this cannot be summed over arrays. */
enum { ARRAY_TIME = 1 << METRIC_IN_PLACE_NS, ALL_TIMES = CODE_TIMES | ARRAY_TIME };

/* Whether it comes from the driver's counters. */
static inline bool is_traffic_metric(enum metric metric) {
    return !(ALL_TIMES >> metric & 1);
}

static inline bool is_code_time(enum metric metric) {
    return CODE_TIMES >> metric & 1;
}

enum direction { TO_GPU, TO_HOST, BETWEEN_GPUS, DIRECTION_COUNT };
enum unit { UNIT_BYTES, UNIT_COUNT, UNIT_NANOSECONDS };

/* A figure whose bit is clear in `measured` must be shown as absent, never as 0. */
struct metrics {
    uint64_t value[METRIC_COUNT];
    uint32_t measured;
    uint32_t lower_bounds; /* the figures that lost samples may have made too low */
};

static inline bool is_measured(const struct metrics *metrics, enum metric metric) {
    return metrics->measured >> metric & 1;
}

static inline bool is_lower_bound(const struct metrics *metrics, enum metric metric) {
    return (metrics->measured & metrics->lower_bounds) >> metric & 1;
}

static inline enum metric bytes_metric(enum direction direction) {
    return METRIC_HTOD_BYTES + 2 * direction;
}

static inline enum metric count_metric(enum direction direction) {
    return METRIC_HTOD_COUNT + 2 * direction;
}

/* As in JSON and CSV: "htod_bytes", "bytes_by_cause.fault". */
const char *metric_name(enum metric metric);
const char *metric_header(enum metric metric);
enum unit metric_unit(enum metric metric);

/* Its name inside bytes_by_cause, or NULL for any other metric. */
const char *metric_cause_name(enum metric metric);

enum metric cause_metric(enum um_cause cause);
const char *cause_name(enum um_cause cause);

/* Sums, except that round trips merge by maximum. */
void metrics_add(struct metrics *sum, const struct metrics *part);
bool metrics_have_traffic(const struct metrics *metrics);
uint64_t metrics_bytes_moved(const struct metrics *metrics);

/* The metrics that a set of um_counter kinds gives. */
uint32_t metrics_of_counters(uint32_t counters, bool has_addresses);

#endif
