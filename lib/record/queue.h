/* Each thread's events on their way to the writer: one producer, one consumer, no lock. */
#ifndef UM_RECORD_QUEUE_H
#define UM_RECORD_QUEUE_H

#include "lib/base/helper.h"
#include "lib/format/events.h"

#include <stdatomic.h>
#include <stdbool.h>

enum { UM_CHUNK_BYTES = 16 << 10 };

/* Holds events, each of which takes only um_queued_size bytes. */
struct um_chunk {
    struct um_chunk *_Atomic next; /* set once this one is complete */
    atomic_size_t used;
    bool is_from_host;
    _Alignas(struct um_event) unsigned char bytes[UM_CHUNK_BYTES];
};

struct um_queue {
    struct um_chunk *tail; /* where the producer appends */
    struct um_chunk *head; /* where the writer reads */
    size_t taken;          /* bytes of the head that the writer has read */
    struct um_queue *next;
    const void *producer; /* NULL once it is closed */
};

/* As the memory cap comes near, events are dropped in this order. */
enum um_priority { UM_PRIORITY_COUNTERS, UM_PRIORITY_ACTIVITY, UM_PRIORITY_ESSENTIAL };

_Static_assert(sizeof(struct um_event) <= UINT8_MAX, "an event is too large for the queues");

static inline size_t um_queued_size(enum um_event_type type) {
#define UM_QUEUED_SIZE(number, stream, NAME, name) \
    [number] = (offsetof(struct um_event, name) + sizeof(struct um_##name) + 7) / 8 * 8,
    static const uint8_t sizes[] = {UM_EVENTS(UM_QUEUED_SIZE)};
    return sizes[type];
}

/* Events of the host stream differ in priority. The end of a range is essential, since without it
 * the range would last for the rest of the run. */
/* clang-format off */
#define UM_HOST_PRIORITIES(P)                                                                  \
    P(ALLOCATE, ESSENTIAL) P(FREE, ESSENTIAL) P(PIECE, ESSENTIAL) P(PIECE_RESIZE, ESSENTIAL)   \
    P(DEVICE_MEMORY, ESSENTIAL) P(WINDOW, ESSENTIAL)                                           \
    P(PIECE_END, ESSENTIAL) P(NAME, ESSENTIAL) P(POP, ESSENTIAL) P(RANGE_END, ESSENTIAL)       \
    P(PUSH, ACTIVITY) P(RANGE_START, ACTIVITY) P(MARK, ACTIVITY) P(LAUNCH, ACTIVITY)           \
    P(CALL, ACTIVITY) P(THREAD_END, ACTIVITY) P(PASSED, ACTIVITY) P(SCAN, ACTIVITY)
/* clang-format on */

/* NOLINTBEGIN(bugprone-macro-parentheses): they are terms of a sum */
#define UM_ONE_IF_HOST(number, stream, NAME, name) +(UM_STREAM_##stream == UM_STREAM_HOST)
#define UM_ONE_PRIORITY(NAME, priority) +1
/* NOLINTEND(bugprone-macro-parentheses) */
_Static_assert(0 UM_EVENTS(UM_ONE_IF_HOST) == 0 UM_HOST_PRIORITIES(UM_ONE_PRIORITY),
               "each host event needs a drop priority");

static inline enum um_priority um_priority_of(enum um_event_type type) {
    switch (type) {
#define UM_PRIORITY_CASE(NAME, priority) \
    case UM_EVENT_##NAME:                \
        return UM_PRIORITY_##priority;
        UM_HOST_PRIORITIES(UM_PRIORITY_CASE) /* NOLINT(bugprone-branch-clone) */
    default:
        return um_event_stream(type) == UM_STREAM_GPU ? UM_PRIORITY_ACTIVITY : UM_PRIORITY_COUNTERS;
    }
}

/* Events of a lower priority are being dropped. */
extern _Atomic enum um_priority um_queue_pressure;

bool um_queue_grow(struct um_queue *queue);
void um_queue_drop(enum um_event_type type);

/* Room to build an event in, or NULL if the event is dropped, which is counted as a loss. */
static inline struct um_event *um_queue_reserve(struct um_queue *queue, enum um_event_type type) {
    const size_t used = atomic_load_explicit(&queue->tail->used, memory_order_relaxed);
    const bool is_full = used + sizeof(struct um_event) > UM_CHUNK_BYTES;
    if (um_priority_of(type) < atomic_load_explicit(&um_queue_pressure, memory_order_relaxed) ||
        (is_full && !um_queue_grow(queue))) {
        um_queue_drop(type);
        return NULL;
    }
    return (struct um_event *)(queue->tail->bytes + (is_full ? 0 : used));
}

static inline void um_queue_commit(struct um_queue *queue, const struct um_event *event) {
    const size_t start = (size_t)((const unsigned char *)event - queue->tail->bytes);
    atomic_store_explicit(&queue->tail->used, start + um_queued_size(event->type),
                          memory_order_release);
}

/* The functions below take a lock, so a host's thread must raise a shield first. */

struct um_queue *um_queue_create(const void *producer);

/* The producer is done; another thread may take the queue over. */
void um_queue_close(struct um_queue *queue);

/* Counts memory outside the chunks against the cap. If it does not fit, counts nothing and returns
 * false. */
bool um_queue_charge(size_t bytes);
void um_queue_refund(size_t bytes);

/* Names the thread that is woken as the queues fill. */
void um_queues_set_writer(struct um_helper *helper);

/* For the writer: hands over a bounded share of every queue, and says whether more is waiting.
 * The bytes stay valid until um_queues_recycle. */
typedef void um_queue_reader(const unsigned char *bytes, size_t size);
bool um_queues_take(um_queue_reader *take);
void um_queues_recycle(void);

/* Whether the writer is falling behind. */
bool um_queues_are_backed_up(void);

void um_queues_forget(void);

#endif
