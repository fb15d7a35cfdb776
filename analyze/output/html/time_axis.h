/* Divides a run into columns. Runs are often idle for most of their time, so a long stretch
 * without traffic gets one column, and the others share the rest. */
#ifndef UM_OUTPUT_HTML_TIME_AXIS_H
#define UM_OUTPUT_HTML_TIME_AXIS_H

#include "analyze/output/report/report.h"
#include "analyze/timeline/playback.h"

struct time_column {
    uint64_t start, end;
    bool is_idle;
};

struct time_axis {
    VECTOR(struct time_column) columns; /* at least one; each begins where the last ends */
};

void time_axis_init(struct time_axis *axis, const struct timeline *timeline,
                    const struct report *report);
void time_axis_finish(struct time_axis *axis);

/* The nearest column for a time outside them all. */
size_t column_at(const struct time_axis *axis, uint64_t time);

/* The last column that an event overlaps. */
static inline size_t last_column_of(const struct time_axis *axis, const struct observation *seen) {
    return column_at(axis, seen->end - (seen->end > seen->start));
}

#endif
