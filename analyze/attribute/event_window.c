/* Each stream of the log is sorted by time, and this merges them. Most events follow one of the
 * same stream, so it picks a stream and a horizon: the time at which another stream's turn comes,
 * or more events must be read. Until then, taking an event needs no comparison between streams. */
#include "analyze/attribute/event_window.h"

#include "analyze/pages/blocks.h"

/* At equal times, what explains traffic comes before the traffic. */
static const enum um_stream order[] = {UM_STREAM_HOST, UM_STREAM_GPU, UM_STREAM_SAMPLES,
                                       UM_STREAM_UM};

enum { TIES_SEARCHED = 8 };

void event_window_init(struct event_window *window, struct read_ahead *source,
                       void (*announce)(void *, const struct um_event *), void *context) {
    *window = (struct event_window){.source = source, .announce = announce, .context = context};
    window->current = &window->ahead[UM_STREAM_UM];
}

/* A fault must be open before a migration that starts with it. */
void event_window_put_fault_first(const struct event_ring *ring) {
    struct timed_event *const first = &ring->events[ring->head % RING_EVENTS];
    const uint64_t time = ring_at(ring, ring->head)->time;
    for (uint64_t i = ring->head + 1;
         i < MIN(ring->tail, ring->head + TIES_SEARCHED) && ring_at(ring, i)->time == time; i++) {
        if (ring_at(ring, i)->type == UM_EVENT_GPU_FAULT) {
            const struct timed_event migration = *first;
            *first = ring->events[i % RING_EVENTS];
            ring->events[i % RING_EVENTS] = migration;
            return;
        }
    }
}

/* Returns the time of the first event that is not yet in view. */
static uint64_t bring_into_view(struct event_window *window, enum um_stream stream,
                                uint64_t until) {
    struct event_ring *const ring = &window->ahead[stream];
    while (!ring->has_ended && ring_at(ring, ring->tail - 1)->time <= until &&
           read_ahead_extend(window->source, stream, ring))
        continue;
    uint64_t *const announced = &window->announced[stream];
    for (; (stream == UM_STREAM_HOST || stream == UM_STREAM_SAMPLES) && *announced < ring->tail;
         ++*announced) {
        const struct um_event *const event = ring_at(ring, *announced);
        if (event->time > until)
            return event->time;
        window->announce(window->context, event);
    }
    return ring->has_ended ? UINT64_MAX : ring_at(ring, ring->tail - 1)->time;
}

bool event_window_settle(struct event_window *window) {
    uint64_t first = UINT64_MAX;
    window->horizon = UINT64_MAX;
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        struct event_ring *const ring = &window->ahead[order[i]];
        if (ring->head == ring->tail && !ring->has_ended)
            read_ahead_extend(window->source, order[i], ring);
        if (ring->head == ring->tail)
            continue;
        const uint64_t next = ring_at(ring, ring->head)->time;
        window->horizon = MIN(window->horizon, MAX(first, next));
        if (next < first) {
            first = next;
            window->current = ring;
        }
    }
    for (size_t i = 0; i < COUNT_OF(order) && first != UINT64_MAX; i++) {
        const uint64_t unseen = bring_into_view(window, order[i], first + clock_tolerance_ns);
        window->horizon = MIN(window->horizon, unseen - MIN(unseen, clock_tolerance_ns));
    }
    return first != UINT64_MAX;
}
