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

/* NULL at the end. The event lasts until the next call. */
static inline const struct um_event *event_window_next(struct event_window *window) {
    struct event_ring *ring = window->current;
    if (ring->head == ring->tail || ring_at(ring, ring->head)->time >= window->horizon) {
        if (!event_window_settle(window))
            return NULL;
        ring = window->current;
    }
    const struct um_event *const event = ring_at(ring, ring->head);
    if (ring->head + 1 < ring->tail && ring_at(ring, ring->head + 1)->time == event->time &&
        event->type == UM_EVENT_MIGRATION)
        event_window_put_fault_first(ring);
    /* Another core wrote the ring. */
    __builtin_prefetch(&ring->events[(ring->head + 16) % RING_EVENTS]);
    ring->head++;
    return event;
}

#endif
