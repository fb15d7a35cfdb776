/* Each thread appends its events to its own list of chunks, and the writer reads the list from the
 * other end. They share only a chunk's `used` and `next`, so neither takes a lock until a chunk is
 * full. Full chunks count against --max-memory. If the writer falls behind, threads never wait for
 * it: they drop the least important events, and count the loss. */
#include "lib/record/queue.h"

#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/config/active_options.h"
#include "lib/record/loss.h"
#include "lib/record/recording.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    CAP_MIN = 256 << 10,
    WAKE_EVERY = 1 << 20,
    CHUNKS_PER_TAKE = 256, /* bounds the memory that sorting needs */
};

_Atomic enum um_priority um_queue_pressure;

/* Taken about once for each chunk, and held only briefly. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct um_queue *queues;
    size_t queue_count;
    struct um_chunk *spares;
    size_t spare_bytes;
    size_t waiting_bytes; /* complete chunks and META events; each thread also has an open chunk */
    size_t bytes_since_wake;
} shared;

static struct um_helper *_Atomic writer;
static struct um_chunk *retired; /* chunks that were read; only the writer uses it */

void um_queues_set_writer(struct um_helper *helper) {
    writer = helper;
}

static size_t cap(void) {
    return um_options.max_memory < CAP_MIN ? CAP_MIN : um_options.max_memory;
}

/* Above half the cap, counter records are dropped. Above three quarters, only essential events such
 * as allocations are kept. */
static void set_waiting(size_t bytes) {
    shared.waiting_bytes = bytes;
    const enum um_priority pressure = bytes > cap() / 4 * 3 ? UM_PRIORITY_ESSENTIAL
                                      : bytes > cap() / 2   ? UM_PRIORITY_ACTIVITY
                                                            : UM_PRIORITY_COUNTERS;
    if (pressure != um_queue_pressure)
        um_queue_pressure = pressure;
}

bool um_queue_charge(size_t bytes) {
    pthread_mutex_lock(&lock);
    const bool fits = shared.waiting_bytes + bytes <= cap();
    if (fits)
        set_waiting(shared.waiting_bytes + bytes);
    shared.bytes_since_wake += fits ? bytes : 0;
    const bool should_wake =
        shared.bytes_since_wake >= WAKE_EVERY || shared.bytes_since_wake >= cap() / 16;
    if (should_wake)
        shared.bytes_since_wake = 0;
    const bool is_backlog = should_wake && shared.waiting_bytes >= cap() / 16;
    pthread_mutex_unlock(&lock);
    if (is_backlog)
        um_listener.on_backlog();
    if (should_wake && writer)
        um_helper_wake(writer);
    return fits;
}

void um_queue_refund(size_t bytes) {
    pthread_mutex_lock(&lock);
    set_waiting(shared.waiting_bytes - bytes);
    pthread_mutex_unlock(&lock);
}

bool um_queues_are_backed_up(void) {
    pthread_mutex_lock(&lock);
    const bool is_backed_up = shared.waiting_bytes > cap() / 8;
    pthread_mutex_unlock(&lock);
    return is_backed_up;
}

static struct um_chunk *chunk_create(void) {
    pthread_mutex_lock(&lock);
    struct um_chunk *chunk = shared.spares;
    if (chunk) {
        shared.spares = chunk->next;
        shared.spare_bytes -= sizeof *chunk;
    }
    pthread_mutex_unlock(&lock);
    if (!chunk && (chunk = malloc(sizeof *chunk)))
        chunk->is_from_host = !um_is_helper_thread();
    if (chunk) {
        atomic_init(&chunk->next, NULL);
        atomic_init(&chunk->used, 0);
    }
    return chunk;
}

static void chunk_destroy(struct um_chunk *chunk) {
    pthread_mutex_lock(&lock);
    const bool is_kept = shared.spare_bytes + shared.waiting_bytes < cap() / 4;
    if (is_kept) {
        chunk->next = shared.spares;
        shared.spares = chunk;
        shared.spare_bytes += sizeof *chunk;
    }
    pthread_mutex_unlock(&lock);
    if (!is_kept)
        (chunk->is_from_host ? um_free_for_host : free)(chunk);
}

static bool grow(struct um_queue *queue) {
    if (!um_queue_charge(sizeof(struct um_chunk)))
        return false;
    struct um_chunk *const chunk = chunk_create();
    if (!chunk) {
        um_queue_refund(sizeof *chunk);
        return false;
    }
    atomic_store_explicit(&queue->tail->next, chunk, memory_order_release);
    queue->tail = chunk;
    return true;
}

bool um_queue_grow(struct um_queue *queue) {
    struct um_shield shield;
    um_shield_raise(&shield);
    const bool has_grown = grow(queue);
    um_shield_lower(&shield);
    return has_grown;
}

void um_queue_drop(enum um_event_type type) {
    /* Not counted as a loss: the default sampling is partial anyway, and no figure depends on
     * it. */
    if (type == UM_EVENT_FAULT_FLOOD || (type == UM_EVENT_FAULT_SAMPLE && !um_options.fault_stacks))
        return;
    const enum um_loss_kind kind = type == UM_EVENT_FAULT_SAMPLE           ? UM_LOSS_FAULT_SAMPLES
                                   : um_event_stream(type) == UM_STREAM_UM ? UM_LOSS_QUEUE_UM
                                                                           : UM_LOSS_QUEUE_OTHER;
    um_loss(kind, 1);
}

/* Reuses the queue of a thread that has ended, so that memory grows only with live threads. */
struct um_queue *um_queue_create(const void *producer) {
    pthread_mutex_lock(&lock);
    struct um_queue *queue = shared.queues;
    while (queue && queue->producer)
        queue = queue->next;
    if (queue)
        queue->producer = producer;
    pthread_mutex_unlock(&lock);
    if (queue)
        return queue;

    queue = calloc(1, sizeof *queue);
    struct um_chunk *const chunk = queue ? chunk_create() : NULL;
    if (!chunk) {
        free(queue);
        return NULL;
    }
    queue->head = queue->tail = chunk;
    queue->producer = producer;
    pthread_mutex_lock(&lock);
    queue->next = shared.queues;
    shared.queues = queue;
    shared.queue_count++;
    pthread_mutex_unlock(&lock);
    return queue;
}

void um_queue_close(struct um_queue *queue) {
    pthread_mutex_lock(&lock);
    queue->producer = NULL;
    pthread_mutex_unlock(&lock);
}

static bool take_from(struct um_queue *queue, size_t chunks, um_queue_reader *take) {
    for (; chunks > 0; chunks--) {
        struct um_chunk *const chunk = queue->head;
        struct um_chunk *const next = chunk->next; /* read first: once it is set, `used` is final */
        const size_t used = chunk->used;
        take(chunk->bytes + queue->taken, used - queue->taken);
        queue->taken = next ? 0 : used;
        if (!next)
            return false;
        queue->head = next;
        chunk->next = retired;
        retired = chunk;
    }
    return true;
}

bool um_queues_take(um_queue_reader *take) {
    pthread_mutex_lock(&lock);
    struct um_queue *const queues = shared.queues;
    const size_t share = CHUNKS_PER_TAKE / (shared.queue_count + 1) + 1;
    pthread_mutex_unlock(&lock);
    bool has_more = false;
    for (struct um_queue *queue = queues; queue; queue = queue->next)
        has_more |= take_from(queue, share, take);
    return has_more;
}

void um_queues_recycle(void) {
    while (retired) {
        struct um_chunk *const chunk = retired;
        retired = chunk->next;
        um_queue_refund(sizeof *chunk);
        chunk_destroy(chunk);
    }
}

void um_queues_forget(void) {
    pthread_mutex_init(&lock, NULL);
    UM_ABANDON(shared);
    um_abandon(&retired, sizeof(void *));
    memset(&shared, 0, sizeof shared);
    retired = NULL;
    um_queue_pressure = UM_PRIORITY_COUNTERS;
}
