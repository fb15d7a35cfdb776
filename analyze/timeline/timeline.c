#include "analyze/timeline/timeline.h"

#include <stdlib.h>

static void keep(void *context, const struct observation *seen) {
    struct timeline *const timeline = context;
    if (seen->kind == SEEN_PROCESS || seen->kind == SEEN_INSTANCE)
        spool_add(&timeline->instances, seen);
    if (seen->kind != SEEN_INSTANCE)
        spool_add(&timeline->events, seen);
}

struct observer timeline_create(void) {
    return (struct observer){keep, allocate(1, sizeof(struct timeline))};
}

void timeline_destroy(void *context) {
    struct timeline *const timeline = context;
    spool_finish(&timeline->events);
    spool_finish(&timeline->instances);
    free(timeline);
}

struct timeline_extent timeline_extent(const struct timeline *timeline) {
    struct timeline_extent extent = {.earliest_start = UINT64_MAX};
    struct spool_reader reader = {.spool = &timeline->instances};
    for (struct observation seen; spool_read(&reader, &seen);) {
        if (seen.kind != SEEN_PROCESS)
            continue;
        extent.earliest_start = MIN(extent.earliest_start, seen.start);
        extent.longest_ns = MAX(extent.longest_ns, seen.end - seen.start);
    }
    spool_reader_finish(&reader);
    return extent;
}
