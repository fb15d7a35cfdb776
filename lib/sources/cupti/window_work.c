#include "lib/sources/cupti/window_work.h"

#include "lib/base/table.h"
#include "lib/record/window.h"
#include "lib/sources/cupti/streams.h"

#include <stdlib.h>

struct busy_queue {
    uint64_t queue;
    const void *context;
    uint64_t last_call; /* call_count at its last call inside a window */
    uint32_t last;      /* the correlation id of that call's record, or 0 */
    uint32_t follower;  /* the id of the first launch after the window closed, or 0 */
};

struct awaited {
    uint64_t correlation;
    uint64_t queue;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table queues = {.entry_size = sizeof(struct busy_queue)};
static struct um_table awaited = {.entry_size = sizeof(struct awaited)};
static _Atomic uint64_t call_count;
static atomic_bool is_pending, has_lost_track;
static _Thread_local uint64_t calls_before_wait;

static uint32_t await_record(uint32_t correlation, uint64_t queue) {
    struct awaited *const entry = correlation ? um_table_put(&awaited, correlation) : NULL;
    if (entry)
        entry->queue = queue;
    return entry ? correlation : 0;
}

static void stop_awaiting(uint32_t correlation) {
    struct awaited *const entry = correlation ? um_table_find(&awaited, correlation) : NULL;
    if (entry)
        um_table_remove(&awaited, entry);
}

static struct busy_queue *find(uint64_t queue) {
    return queue ? um_table_find(&queues, queue) : NULL;
}

static void remove_queue(struct busy_queue *busy) {
    stop_awaiting(busy->last);
    stop_awaiting(busy->follower);
    um_table_remove(&queues, busy);
}

static void unlock(void) {
    atomic_store_explicit(&is_pending, queues.count > 0, memory_order_release);
    pthread_mutex_unlock(&lock);
}

static void put_queue(uint64_t queue, const void *context, uint64_t call, uint32_t correlation) {
    struct busy_queue *const busy = um_table_put(&queues, queue);
    if (!busy) {
        has_lost_track = true;
        return;
    }
    stop_awaiting(busy->last);
    stop_awaiting(busy->follower);
    *busy = (struct busy_queue){queue, context, call, await_record(correlation, queue), 0};
}

void um_window_work_add(const struct um_driver_call *call, uint64_t queue,
                        enum um_work_records records) {
    if (!um_window_is_wanted() || queue == 0)
        return;
    const uint32_t correlation = call->data->correlationId;
    if (um_window_state == UM_WINDOW_OPEN) {
        const void *const context =
            call->stream ? um_streams_context_of(call) : call->data->context;
        pthread_mutex_lock(&lock);
        put_queue(queue, context, ++call_count, records == UM_ONE_RECORD ? correlation : 0);
        unlock();
    } else if (is_pending && records != UM_NO_RECORD) {
        pthread_mutex_lock(&lock);
        struct busy_queue *const busy = find(queue);
        if (busy && !busy->follower)
            busy->follower = await_record(correlation, queue);
        unlock();
    }
}

void um_window_work_see_record(uint32_t correlation) {
    if (!is_pending || correlation == 0)
        return;
    pthread_mutex_lock(&lock);
    const struct awaited *const entry = um_table_find(&awaited, correlation);
    struct busy_queue *const busy = entry ? find(entry->queue) : NULL;
    if (busy)
        remove_queue(busy);
    unlock();
}

void um_window_work_begin_wait(void) {
    calls_before_wait = call_count;
}

static void end_waited(uint64_t queue) {
    struct busy_queue *const busy = find(queue);
    if (busy && busy->last_call <= calls_before_wait)
        remove_queue(busy);
}

void um_window_work_end_wait(uint64_t queue, const void *context) {
    if (!is_pending)
        return;
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *const all =
        queue ? NULL
              : um_table_keys_of(&queues, offsetof(struct busy_queue, context), context, &count);
    for (size_t i = 0; i < count; i++)
        end_waited(all[i]);
    end_waited(queue);
    unlock();
    free(all);
}

void um_window_work_forget_queue(uint64_t queue) {
    if (!is_pending)
        return;
    pthread_mutex_lock(&lock);
    struct busy_queue *const busy = find(queue);
    if (busy) {
        const struct busy_queue old = *busy;
        remove_queue(busy);
        put_queue(~old.last_call, old.context, old.last_call,
                  old.last); /* a key that no stream's handle can equal */
    }
    unlock();
}

bool um_window_work_is_pending(void) {
    return is_pending || has_lost_track;
}
