/* A log's timed events in order, with a few milliseconds of each stream in view ahead. */
#ifndef UM_ATTRIBUTE_TIMELINE_H
#define UM_ATTRIBUTE_TIMELINE_H

#include "analyze/input/log/read_ahead.h"

struct timeline {
    struct read_ahead *source;
    struct event_ring ahead[UM_STREAM_COUNT];
    uint64_t announced[UM_STREAM_COUNT];
    /* Until this time the next event is in `current`, and enough is in view. */
    struct event_ring *current;
    uint64_t horizon;
    /* Called as host events and samples come into view. */
    void (*announce)(void *context, const struct um_event *event);
    void *context;
};

void timeline_init(struct timeline *timeline, struct read_ahead *source,
                   void (*announce)(void *, const struct um_event *), void *context);

/* Chooses `current`; returns false at the end. */
bool timeline_settle(struct timeline *timeline);
void timeline_put_fault_first(const struct event_ring *ring);

/* NULL at the end. The event lasts until the next call. */
static inline const struct um_event *timeline_next(struct timeline *timeline) {
    struct event_ring *ring = timeline->current;
    if (ring->head == ring->tail || ring_at(ring, ring->head)->time >= timeline->horizon) {
        if (!timeline_settle(timeline))
            return NULL;
        ring = timeline->current;
    }
    const struct um_event *const event = ring_at(ring, ring->head);
    if (ring->head + 1 < ring->tail && ring_at(ring, ring->head + 1)->time == event->time &&
        event->type == UM_EVENT_MIGRATION)
        timeline_put_fault_first(ring);
    /* Another core wrote the ring. */
    __builtin_prefetch(&ring->events[(ring->head + 16) % RING_EVENTS]);
    ring->head++;
    return event;
}

#endif
