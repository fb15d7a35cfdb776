/* A log's timed events in order, with a few milliseconds of each stream in view ahead. */
#ifndef UM_ATTRIBUTE_TIMELINE_H
#define UM_ATTRIBUTE_TIMELINE_H

#include "analyze/base/deque.h"
#include "analyze/input/log_reader.h"

struct timeline {
    struct log_reader *reader;
    struct deque ahead[UM_STREAM_COUNT];  /* of struct um_event */
    uint64_t read_until[UM_STREAM_COUNT]; /* UINT64_MAX once the stream has ended */
    /* Called as host events and samples come into view. */
    void (*announce)(void *context, const struct um_event *event);
    void *context;
};

void timeline_init(struct timeline *timeline, struct log_reader *reader,
                   void (*announce)(void *, const struct um_event *), void *context);
void timeline_finish(struct timeline *timeline);

/* NULL at the end. The event lasts until the next call. */
const struct um_event *timeline_next(struct timeline *timeline);

#endif
