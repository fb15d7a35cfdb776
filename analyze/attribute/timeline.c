#include "analyze/attribute/timeline.h"

#include "analyze/attribute/allocation_map.h"

enum { AHEAD_MAX = 1 << 16 };

void timeline_init(struct timeline *timeline, struct log_reader *reader,
                   void (*announce)(void *, const struct um_event *), void *context) {
    *timeline = (struct timeline){.reader = reader, .announce = announce, .context = context};
    for (size_t stream = 0; stream < UM_STREAM_COUNT; stream++)
        timeline->ahead[stream].item_size = sizeof(struct um_event);
}

void timeline_finish(struct timeline *timeline) {
    for (size_t stream = 0; stream < UM_STREAM_COUNT; stream++)
        deque_finish(&timeline->ahead[stream]);
}

static void read_more(struct timeline *timeline, enum um_stream stream) {
    const struct um_event *events;
    const size_t count = log_reader_read(timeline->reader, stream, &events);
    timeline->read_until[stream] = count > 0 ? events[count - 1].time : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        *(struct um_event *)deque_push(&timeline->ahead[stream]) = events[i];
        if (stream == UM_STREAM_HOST || stream == UM_STREAM_SAMPLES)
            timeline->announce(timeline->context, &events[i]);
    }
}

/* A fault must be open before a migration that starts with it. */
static void put_fault_first(struct deque *ahead) {
    struct um_event *const first = deque_at(ahead, ahead->head);
    for (uint64_t i = ahead->head + 1; i < ahead->tail && i < ahead->head + 8; i++) {
        struct um_event *const other = deque_at(ahead, i);
        if (other->time != first->time)
            return;
        if (other->type == UM_EVENT_GPU_FAULT) {
            const struct um_event migration = *first;
            *first = *other;
            *other = migration;
            return;
        }
    }
}

const struct um_event *timeline_next(struct timeline *timeline) {
    /* At equal times, what explains traffic comes before the traffic. */
    static const enum um_stream order[] = {UM_STREAM_HOST, UM_STREAM_GPU, UM_STREAM_SAMPLES,
                                           UM_STREAM_UM};
    struct deque *first = NULL;
    uint64_t time = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct deque *const ahead = &timeline->ahead[order[i]];
        if (deque_count(ahead) == 0 && timeline->read_until[order[i]] != UINT64_MAX)
            read_more(timeline, order[i]);
        if (deque_count(ahead) == 0)
            continue;
        const uint64_t next = ((const struct um_event *)deque_at(ahead, ahead->head))->time;
        if (next < time) {
            time = next;
            first = ahead;
        }
    }
    if (!first)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        while (timeline->read_until[order[i]] <= time + clock_tolerance_ns &&
               deque_count(&timeline->ahead[order[i]]) < AHEAD_MAX)
            read_more(timeline, order[i]);
    }
    const struct um_event *const event = deque_at(first, first->head);
    if (event->type == UM_EVENT_MIGRATION)
        put_fault_first(first);
    first->head++;
    return event;
}
