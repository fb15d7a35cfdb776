/* A limit on how much a total may grow between two runs. */
#ifndef UM_DIFF_THRESHOLD_H
#define UM_DIFF_THRESHOLD_H

#include "analyze/base/failure.h"
#include "analyze/model/metrics.h"

/* A limit can also be on the length of the run, which is no metric of a row. */
#define RUN_DURATION METRIC_COUNT

static inline const char *limited_name(enum metric metric) {
    return metric == RUN_DURATION ? "duration_ns" : metric_name(metric);
}

static inline enum unit limited_unit(enum metric metric) {
    return metric == RUN_DURATION ? UNIT_NANOSECONDS : metric_unit(metric);
}

struct threshold {
    enum metric metric; /* or RUN_DURATION */
    bool is_relative;
    uint64_t limit; /* in the metric's unit, or in millionths of the base */
    const char *text;
};

bool threshold_parse(struct threshold *threshold, enum metric metric, const char *text,
                     struct failure *failure);
bool threshold_is_passed(const struct threshold *threshold, uint64_t before, uint64_t after);

/* A number of ns, us, ms, s or min; seconds without a unit. */
bool duration_parse(const char *text, uint64_t *nanoseconds);

#endif
