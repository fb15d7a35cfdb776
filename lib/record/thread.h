/* Per-thread state. Every hook, and every helper that emits events, works between um_enter and
 * um_leave. */
#ifndef UM_RECORD_THREAD_H
#define UM_RECORD_THREAD_H

#include "lib/base/helper.h"
#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/config/active_options.h"
#include "lib/record/meta.h"
#include "lib/record/queue.h"
#include "lib/record/recording.h"

#include <errno.h>
#include <string.h>

struct um_thread {
    uint32_t id; /* the kernel's thread id */
    bool is_inside;
    bool is_forwarding; /* to a chained Kokkos tool, whose NVTX ranges repeat ours */
    int host_errno;
    int *errno_location;
    struct um_queue *queue;
    struct um_range_stack *ranges; /* each destroy_* is set by the code that makes the state */
    void (*destroy_ranges)(struct um_thread *thread);
    struct um_stack_memo *stack_memo;
    void (*destroy_stack_memo)(struct um_stack_memo *memo);
    struct um_python_memo *python_memo;
    void (*destroy_python_memo)(struct um_python_memo *memo);
    struct um_scan_memo *scan_memo; /* one block from malloc */
};

extern _Thread_local struct um_thread *um_this_thread;
struct um_thread *um_thread_create(void);

/* NULL when nothing is being recorded, or when this thread is already inside the collector. */
static inline struct um_thread *um_enter(void) {
    if (!um_is_recording())
        return NULL;
    struct um_thread *const thread = um_this_thread ? um_this_thread : um_thread_create();
    if (!thread || thread->is_inside)
        return NULL;
    thread->is_inside = true;
    thread->host_errno = *thread->errno_location;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

/* Restores errno. */
static inline void um_leave(struct um_thread *thread) {
    atomic_signal_fence(memory_order_seq_cst);
    *thread->errno_location = thread->host_errno;
    thread->is_inside = false;
}

/* For the allocator hooks, which must leave the collector's own memory alone. */
static inline bool um_is_inside(void) {
    return um_is_helper_thread() || (um_this_thread && um_this_thread->is_inside);
}

/* Queues an event of any stream but META, in any order of time. False if it was dropped. */
static inline bool um_emit(struct um_thread *thread, const struct um_event *event) {
    struct um_event *const room = um_queue_reserve(thread->queue, event->type);
    if (room)
        um_queue_commit(thread->queue, memcpy(room, event, um_queued_size(event->type)));
    return room;
}

/* The same, built in place, which takes half the time:
 * UM_EMIT(thread, um_now(), MARK, mark, .thread = thread->id, .name = name) */
#define UM_EMIT(thread_, time_, TYPE, member, ...) \
    um_put_##member(thread_, time_, (struct um_##member){__VA_ARGS__})

#define UM_DEFINE_PUT(number, stream, NAME, name)                                        \
    __attribute__((always_inline)) static inline bool um_put_##name(                     \
        struct um_thread *thread, uint64_t time, struct um_##name fields) {              \
        struct um_event *const event = um_queue_reserve(thread->queue, UM_EVENT_##NAME); \
        if (!event)                                                                      \
            return false;                                                                \
        event->time = time;                                                              \
        event->name = fields;                                                            \
        event->type = UM_EVENT_##NAME;                                                   \
        um_queue_commit(thread->queue, event);                                           \
        return true;                                                                     \
    }
UM_EVENTS(UM_DEFINE_PUT)

/* Emits an event about memory, and first shows it to the other sources. */
#define UM_EMIT_MEMORY(thread_, time_, TYPE, member, ...) \
    do {                                                  \
        const struct um_##member fields_ = {__VA_ARGS__}; \
        struct um_event event_;                           \
        event_.time = (time_);                            \
        event_.type = UM_EVENT_##TYPE;                    \
        event_.member = fields_;                          \
        um_listener.observe(&event_);                     \
        um_put_##member(thread_, event_.time, fields_);   \
    } while (0)

void um_threads_forget(void);

#endif
