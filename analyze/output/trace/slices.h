/* Turns observations into a bounded number of slices, by merging those that share a bin of time. */
#ifndef UM_OUTPUT_TRACE_SLICES_H
#define UM_OUTPUT_TRACE_SLICES_H

#include "analyze/output/report/report.h"
#include "analyze/timeline/playback.h"

/* What merged observations have in common. Fields that do not apply are 0. */
struct slice_key {
    uint32_t kind; /* enum observation_kind */
    uint32_t thread, device, stream, direction, cause;
    uint32_t allocation; /* 0 for the many small ones of a binned trace */
};

struct slice {
    struct slice_key key;
    uint64_t start, end;
    uint64_t count;
    uint64_t amount;  /* bytes or stall time */
    uint64_t address; /* the lowest */
    uint32_t name;    /* the region, kernel or marker; 0 where they differ */
    uint32_t region;  /* 0 where they differ */
};

/* Processes and thread names come as they were seen, in their place among the slices. */
struct slice_sink {
    void (*define)(void *context, const struct playback *playback, const struct observation *seen);
    void (*take)(void *context, const struct slice *slice);
    void *context;
};

/* The width of bin that gives at most `limit` slices, or as few as can be; 1 merges nothing but
 * what happened at the same instant. */
uint64_t choose_bin_ns(const struct timeline *timeline, const struct report *report, size_t limit);

void slices_each(const struct timeline *timeline, const struct report *report, uint64_t bin_ns,
                 const struct slice_sink *sink);

#endif
