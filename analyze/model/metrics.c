#include "analyze/model/metrics.h"

#include "analyze/base/memory.h"
#include "analyze/base/strings.h"
#include "analyze/model/relation.h"

#include <string.h>

#define CAUSE_PREFIX "bytes_by_cause."
#define ONLY(kind) kind = 1U << UM_COUNTER_##kind
enum {
    NONE,
    ONLY(HTOD),
    ONLY(DTOH),
    ONLY(DTOD),
    ONLY(CPU_FAULT),
    ONLY(GPU_FAULT),
    ONLY(THRASHING),
    ONLY(THROTTLING),
    ONLY(REMOTE_MAP),
    HOST_MOVE = HTOD | DTOH,
    ANY_MOVE = HOST_MOVE | DTOD,
};

#define COLUMN_BIT(column, ...) | UINT64_C(1) << (column) /* NOLINT(bugprone-macro-parentheses) */
_Static_assert((0 METRICS(COLUMN_BIT)) == (UINT64_C(1) << METRIC_COUNT) - 1,
               "each metric needs a column of its own, with no gap");
_Static_assert(DIRECTION_COUNT + METRIC_COUNT <= VALUE_COLUMNS_MAX && METRIC_COUNT < 32,
               "there are more metrics than a cell or a mask can hold");

#define DESCRIBE(column, NAME, name, header, unit, counters) \
    [column] = {name, header, UNIT_##unit, counters},
static const struct {
    const char *name, *header;
    enum unit unit;
    uint32_t counters; /* any of these */
} table[METRIC_COUNT] = {METRICS(DESCRIBE)};

const char *metric_name(enum metric metric) {
    return table[metric].name;
}

const char *metric_header(enum metric metric) {
    return table[metric].header;
}

const char *metric_cause_name(enum metric metric) {
    return has_prefix(table[metric].name, CAUSE_PREFIX) ? table[metric].name + strlen(CAUSE_PREFIX)
                                                        : NULL;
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
    return metric_cause_name(cause_metric(cause));
}

void metrics_add(struct metrics *sum, const struct metrics *part) {
    const uint64_t trips = MAX(sum->value[METRIC_ROUND_TRIPS], part->value[METRIC_ROUND_TRIPS]);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        sum->value[metric] += part->value[metric];
    sum->value[METRIC_ROUND_TRIPS] = trips;
    sum->measured |= part->measured;
    sum->lower_bounds |= part->lower_bounds;
}

bool metrics_have_traffic(const struct metrics *metrics) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metrics->value[metric] > 0 && !is_code_time(metric))
            return true;
    }
    return false;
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
