#include "analyze/timeline/timeline.h"

#include <stdlib.h>

static void keep(void *context, const struct observation *seen) {
    struct timeline *const timeline = context;
    switch (seen->kind) {
    case SEEN_PROCESS:
        spool_add(&timeline->events, seen);
        spool_add(&timeline->instances, seen);
        spool_add(&timeline->runs, seen);
        VECTOR_PUSH(&timeline->loops, (struct observation){0});
        break;
    case SEEN_INSTANCE:
        spool_add(&timeline->instances, seen);
        break;
    case SEEN_RUN:
    case SEEN_RESUMPTION:
        spool_add(&timeline->runs, seen);
        break;
    case SEEN_LOOP:
        timeline->loops.items[timeline->loops.count - 1] = *seen;
        break;
    default:
        spool_add(&timeline->events, seen);
    }
}

struct observer timeline_create(void) {
    return (struct observer){keep, allocate(1, sizeof(struct timeline))};
}

void timeline_destroy(void *context) {
    struct timeline *const timeline = context;
    spool_finish(&timeline->events);
    spool_finish(&timeline->instances);
    spool_finish(&timeline->runs);
    free(timeline->loops.items);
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
