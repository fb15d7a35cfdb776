#include "analyze/input/log/read_ahead.h"

#include "analyze/base/memory.h"

#include <pthread.h>
#include <stdlib.h>

/* A step is small enough to stay in cache, and large enough to make locking cheap. */
enum { STEP = 1 << 10, THREAD_WORTHY_BYTES = 1 << 20 };

struct feed {
    struct timed_event *events;
    uint64_t consumed;
    uint64_t filled;
    bool has_ended;
};

struct read_ahead {
    struct log_reader *reader;
    struct feed feeds[UM_STREAM_COUNT];
    double share_done;
    bool has_thread;
    bool is_stopping;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_room;
    pthread_cond_t has_events;
};

static uint64_t room_in(const struct feed *feed) {
    return feed->has_ended ? 0 : RING_EVENTS - (feed->filled - feed->consumed);
}

/* Called with the lock held, which it lets go of while it reads. */
static void fill_step(struct read_ahead *ahead, enum um_stream stream) {
    struct feed *const feed = &ahead->feeds[stream];
    struct timed_event *const out = &feed->events[feed->filled % RING_EVENTS];
    pthread_mutex_unlock(&ahead->lock);
    const size_t count = log_reader_fill(ahead->reader, stream, out, STEP);
    const double share = log_reader_state(ahead->reader).share_read;
    pthread_mutex_lock(&ahead->lock);
    feed->filled += count;
    feed->has_ended = count < STEP;
    ahead->share_done = share;
}

static void *keep_filled(void *context) {
    struct read_ahead *const ahead = context;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->is_stopping) {
        enum um_stream emptiest = UM_STREAM_HOST;
        for (enum um_stream stream = UM_STREAM_HOST; stream < UM_STREAM_COUNT; stream++)
            emptiest = room_in(&ahead->feeds[stream]) > room_in(&ahead->feeds[emptiest]) ? stream
                                                                                         : emptiest;
        if (room_in(&ahead->feeds[emptiest]) < STEP) {
            pthread_cond_wait(&ahead->has_room, &ahead->lock);
            continue;
        }
        fill_step(ahead, emptiest);
        pthread_cond_signal(&ahead->has_events);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

struct read_ahead *read_ahead_create(struct log_reader *reader, bool may_use_thread) {
    struct read_ahead *const ahead = allocate(1, sizeof *ahead);
    ahead->reader = reader;
    /* A record takes at least a byte, and the spare slot lets the last be seen as a whole event. */
    const size_t slots = MIN(RING_EVENTS, log_reader_state(reader).raw_bytes) + 1;
    for (enum um_stream stream = UM_STREAM_HOST; stream < UM_STREAM_COUNT; stream++)
        ahead->feeds[stream].events = reallocate(NULL, slots, sizeof(struct timed_event));
    pthread_mutex_init(&ahead->lock, NULL);
    pthread_cond_init(&ahead->has_room, NULL);
    pthread_cond_init(&ahead->has_events, NULL);
    ahead->has_thread = may_use_thread &&
                        log_reader_state(reader).raw_bytes >= THREAD_WORTHY_BYTES &&
                        pthread_create(&ahead->thread, NULL, keep_filled, ahead) == 0;
    return ahead;
}

void read_ahead_destroy(struct read_ahead *ahead) {
    if (!ahead)
        return;
    pthread_mutex_lock(&ahead->lock);
    ahead->is_stopping = true;
    pthread_cond_signal(&ahead->has_room);
    pthread_mutex_unlock(&ahead->lock);
    if (ahead->has_thread)
        pthread_join(ahead->thread, NULL);
    for (enum um_stream stream = UM_STREAM_HOST; stream < UM_STREAM_COUNT; stream++)
        free(ahead->feeds[stream].events);
    pthread_cond_destroy(&ahead->has_room);
    pthread_cond_destroy(&ahead->has_events);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

/* One step at a time with or without a thread, so that the consumer sees the same either way. */
bool read_ahead_extend(struct read_ahead *ahead, enum um_stream stream, struct event_ring *ring) {
    if (ring->tail - ring->head > RING_EVENTS - STEP)
        return false;
    struct feed *const feed = &ahead->feeds[stream];
    pthread_mutex_lock(&ahead->lock);
    feed->consumed = ring->head;
    /* Waking the thread for every step would cost more than the step. */
    if (feed->filled - ring->tail <= RING_EVENTS / 2 && room_in(feed) >= STEP)
        pthread_cond_signal(&ahead->has_room);
    while (feed->filled == ring->tail && !feed->has_ended) {
        if (ahead->has_thread)
            pthread_cond_wait(&ahead->has_events, &ahead->lock);
        else
            fill_step(ahead, stream);
    }
    ring->events = feed->events;
    ring->has_ended = feed->filled - ring->tail < STEP;
    ring->tail = MIN(feed->filled, ring->tail + STEP);
    pthread_mutex_unlock(&ahead->lock);
    return true;
}

double read_ahead_share_done(struct read_ahead *ahead) {
    pthread_mutex_lock(&ahead->lock);
    const double share = ahead->share_done;
    pthread_mutex_unlock(&ahead->lock);
    return share;
}
