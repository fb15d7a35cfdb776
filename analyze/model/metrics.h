/* The figures of a row. */
#ifndef UM_MODEL_METRICS_H
#define UM_MODEL_METRICS_H

#include "lib/format/values.h"

#include <stdbool.h>
#include <stdint.h>

/* Summaries store these by position. */
enum metric {
    METRIC_HTOD_BYTES,
    METRIC_HTOD_COUNT,
    METRIC_DTOH_BYTES,
    METRIC_DTOH_COUNT,
    METRIC_DTOD_BYTES,
    METRIC_DTOD_COUNT,
    METRIC_CPU_FAULTS,
    METRIC_GPU_FAULTS,
    METRIC_GPU_FAULT_GROUPS,
    METRIC_GPU_STALL_NS,
    METRIC_COPY_NS,
    METRIC_THRASHING_EVENTS,
    METRIC_THROTTLE_NS,
    METRIC_REMOTE_MAP_BYTES,
    METRIC_ROUND_TRIPS,
    METRIC_FAULT_BYTES, /* the members of bytes_by_cause come last */
    METRIC_DRIVER_PREFETCH_BYTES,
    METRIC_USER_PREFETCH_BYTES,
    METRIC_EVICTION_BYTES,
    METRIC_ACCESS_COUNTER_BYTES,
    METRIC_UNKNOWN_CAUSE_BYTES,
    METRIC_COUNT,
    METRIC_FIRST_CAUSE = METRIC_FAULT_BYTES,
};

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
enum unit metric_unit(enum metric metric);

enum metric cause_metric(enum um_cause cause);
const char *cause_name(enum um_cause cause);

/* Sums, except that round trips merge by maximum. */
void metrics_add(struct metrics *sum, const struct metrics *part);
bool metrics_are_zero(const struct metrics *metrics);
uint64_t metrics_bytes_moved(const struct metrics *metrics);

/* The metrics that a set of um_counter kinds gives. */
uint32_t metrics_of_counters(uint32_t counters, bool has_addresses);

#endif
