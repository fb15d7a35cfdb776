/* A log's timed events in order, with a few milliseconds of each stream in view ahead. */
#ifndef UM_ATTRIBUTE_EVENT_WINDOW_H
#define UM_ATTRIBUTE_EVENT_WINDOW_H

#include "analyze/input/log/read_ahead.h"

struct event_window {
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

void event_window_init(struct event_window *window, struct read_ahead *source,
                       void (*announce)(void *, const struct um_event *), void *context);

/* Chooses `current`; returns false at the end. */
bool event_window_settle(struct event_window *window);
void event_window_put_fault_first(const struct event_ring *ring);

/* Whether the ring's next two events have the same time. */
static inline bool ring_is_tied(const struct event_ring *ring) {
    return ring->head + 1 < ring->tail &&
           ring_at(ring, ring->head + 1)->time == ring_at(ring, ring->head)->time;
}

/* Takes the ring's next event, if that is in view and earlier than `time`. */
static inline const struct um_event *ring_take_before(struct event_ring *ring, uint64_t time) {
    const struct um_event *const event = ring_at(ring, ring->head);
    if (ring->head == ring->tail || event->time >= time)
        return NULL;
    if (event->type == UM_EVENT_MIGRATION && ring_is_tied(ring))
        event_window_put_fault_first(ring);
    /* Another core wrote the ring. */
    __builtin_prefetch(ring_at(ring, ring->head + 32));
    ring->head++;
    return event;
}

/* NULL at the end. The event lasts until the next call. */
static inline const struct um_event *event_window_next(struct event_window *window) {
    const struct um_event *const event =
        window->horizon ? ring_take_before(window->current, window->horizon) : NULL;
    return event || !event_window_settle(window) ? event
                                                 : ring_take_before(window->current, UINT64_MAX);
}

#endif
