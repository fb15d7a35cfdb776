/* Keeps a ring of each timed stream's next events filled, on another core where one is spare. */
#ifndef UM_INPUT_LOG_READ_AHEAD_H
#define UM_INPUT_LOG_READ_AHEAD_H

#include "analyze/input/log/log_reader.h"

enum { RING_EVENTS = 1 << 15 };

/* The consumer's view of a stream: events at head <= position < tail are its own to read or
 * reorder. It moves `head`. */
struct event_ring {
    struct timed_event *events;
    uint64_t head;
    uint64_t tail;
    bool has_ended;
};

static inline struct um_event *ring_at(const struct event_ring *ring, uint64_t position) {
    return (struct um_event *)&ring->events[position % RING_EVENTS];
}

struct read_ahead;

/* Only the read_ahead may use the reader until it is destroyed. */
struct read_ahead *read_ahead_create(struct log_reader *reader, bool may_use_thread);
void read_ahead_destroy(struct read_ahead *ahead);

/* Adds events to the ring, or marks its end. Returns false if it is too full for more. */
bool read_ahead_extend(struct read_ahead *ahead, enum um_stream stream, struct event_ring *ring);

double read_ahead_share_done(struct read_ahead *ahead);

#endif
