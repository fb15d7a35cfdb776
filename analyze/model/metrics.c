#include "analyze/model/metrics.h"

#include "analyze/base/memory.h"

#include <string.h>

#define CAUSE_PREFIX "bytes_by_cause."
#define NEEDS(kind) (1U << UM_COUNTER_##kind)
#define MIGRATIONS (NEEDS(HTOD) | NEEDS(DTOH))

static const struct {
    const char *name;
    enum unit unit;
    uint32_t counters; /* any of these */
} table[METRIC_COUNT] = {
    {"htod_bytes", UNIT_BYTES, NEEDS(HTOD)},
    {"htod_count", UNIT_COUNT, NEEDS(HTOD)},
    {"dtoh_bytes", UNIT_BYTES, NEEDS(DTOH)},
    {"dtoh_count", UNIT_COUNT, NEEDS(DTOH)},
    {"dtod_bytes", UNIT_BYTES, NEEDS(DTOD)},
    {"dtod_count", UNIT_COUNT, NEEDS(DTOD)},
    {"cpu_faults", UNIT_COUNT, NEEDS(CPU_FAULT)},
    {"gpu_faults", UNIT_COUNT, NEEDS(GPU_FAULT)},
    {"gpu_fault_groups", UNIT_COUNT, NEEDS(GPU_FAULT)},
    {"gpu_stall_ns", UNIT_NANOSECONDS, NEEDS(GPU_FAULT)},
    {"copy_ns", UNIT_NANOSECONDS, MIGRATIONS | NEEDS(DTOD)},
    {"thrashing_events", UNIT_COUNT, NEEDS(THRASHING)},
    {"throttle_ns", UNIT_NANOSECONDS, NEEDS(THROTTLING)},
    {"remote_map_bytes", UNIT_BYTES, NEEDS(REMOTE_MAP)},
    {"round_trips", UNIT_COUNT, MIGRATIONS},
    {CAUSE_PREFIX "fault", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
    {CAUSE_PREFIX "driver_prefetch", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
    {CAUSE_PREFIX "user_prefetch", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
    {CAUSE_PREFIX "eviction", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
    {CAUSE_PREFIX "access_counter", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
    {CAUSE_PREFIX "unknown", UNIT_BYTES, MIGRATIONS | NEEDS(DTOD)},
};

const char *metric_name(enum metric metric) {
    return table[metric].name;
}

enum unit metric_unit(enum metric metric) {
    return table[metric].unit;
}

enum metric cause_metric(enum um_cause cause) {
    static const enum metric metrics[UM_CAUSE_COUNT] = {
        [UM_CAUSE_UNKNOWN] = METRIC_UNKNOWN_CAUSE_BYTES,
        [UM_CAUSE_USER_PREFETCH] = METRIC_USER_PREFETCH_BYTES,
        [UM_CAUSE_FAULT] = METRIC_FAULT_BYTES,
        [UM_CAUSE_DRIVER_PREFETCH] = METRIC_DRIVER_PREFETCH_BYTES,
        [UM_CAUSE_EVICTION] = METRIC_EVICTION_BYTES,
        [UM_CAUSE_ACCESS_COUNTER] = METRIC_ACCESS_COUNTER_BYTES,
    };
    return metrics[cause < UM_CAUSE_COUNT ? cause : UM_CAUSE_UNKNOWN];
}

const char *cause_name(enum um_cause cause) {
    return metric_name(cause_metric(cause)) + strlen(CAUSE_PREFIX);
}

void metrics_add(struct metrics *sum, const struct metrics *part) {
    const uint64_t trips = MAX(sum->value[METRIC_ROUND_TRIPS], part->value[METRIC_ROUND_TRIPS]);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        sum->value[metric] += part->value[metric];
    sum->value[METRIC_ROUND_TRIPS] = trips;
    sum->measured |= part->measured;
    sum->lower_bounds |= part->lower_bounds;
}

bool metrics_are_zero(const struct metrics *metrics) {
    static const uint64_t zeros[METRIC_COUNT];
    return memcmp(metrics->value, zeros, sizeof zeros) == 0;
}

uint64_t metrics_bytes_moved(const struct metrics *metrics) {
    return metrics->value[METRIC_HTOD_BYTES] + metrics->value[METRIC_DTOH_BYTES] +
           metrics->value[METRIC_DTOD_BYTES];
}

uint32_t metrics_of_counters(uint32_t counters, bool has_addresses) {
    uint32_t measured = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        measured |= (uint32_t)((counters & table[metric].counters) != 0) << metric;
    return has_addresses ? measured : measured & ~(1U << METRIC_ROUND_TRIPS);
}
