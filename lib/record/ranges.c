#include "lib/record/ranges.h"

#include "lib/base/clock.h"
#include "lib/base/table.h"
#include "lib/record/window.h"

#include <stdlib.h>

/* One thread's open ranges of one kind and domain. */
struct um_range_stack {
    struct um_range_stack *next;
    enum um_range_kind kind;
    uint32_t domain;
    uint32_t depth;
    uint32_t captured_depth; /* depth of the outermost captured region, or 0 */
    uint64_t unrecorded;     /* a bit for each dropped push; bit 0 is the innermost */
};

static _Atomic uint64_t last_range_id;

/* The ids of captured start/end ranges have this bit. Those that are open are also in the table, as
 * a program may end one twice. */
#define CAPTURED (UINT64_C(1) << 62)
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table captured = {.entry_size = sizeof(uint64_t)};

static bool is_captured(const struct um_thread *thread, enum um_range_kind kind, uint32_t name) {
    return um_options.capture_region && !thread->is_forwarding && um_window_is_region(kind, name);
}

static void destroy_stacks(struct um_thread *thread) {
    for (struct um_range_stack *stack = thread->ranges, *next; stack; stack = next) {
        next = stack->next;
        if (stack->captured_depth && !thread->is_inside && um_is_recording())
            um_window_leave(thread);
        free(stack);
    }
}

static struct um_range_stack *stack_of(struct um_thread *thread, enum um_range_kind kind,
                                       uint32_t domain) {
    for (struct um_range_stack *stack = thread->ranges; stack; stack = stack->next) {
        if (stack->kind == kind && stack->domain == domain)
            return stack;
    }
    struct um_shield shield;
    um_shield_raise(&shield);
    struct um_range_stack *const stack = malloc(sizeof *stack);
    um_shield_lower(&shield);
    if (stack) {
        *stack = (struct um_range_stack){.next = thread->ranges, .kind = kind, .domain = domain};
        thread->ranges = stack;
        thread->destroy_ranges = destroy_stacks;
    }
    return stack;
}

int um_range_push(struct um_thread *thread, enum um_range_kind kind, uint32_t domain,
                  uint32_t name) {
    struct um_range_stack *const stack = stack_of(thread, kind, domain);
    if (!stack)
        return -1;
    if (!stack->captured_depth && is_captured(thread, kind, name)) {
        stack->captured_depth = stack->depth + 1;
        um_window_enter(thread);
    }
    const bool is_recorded =
        !thread->is_forwarding && UM_EMIT(thread, um_now(), PUSH, push, .thread = thread->id,
                                          .name = name, .kind = (uint8_t)kind, .domain = domain);
    stack->unrecorded = stack->unrecorded << 1 | !is_recorded;
    return (int)(stack->depth++ & INT32_MAX);
}

int um_range_pop(struct um_thread *thread, enum um_range_kind kind, uint32_t domain) {
    struct um_range_stack *const stack = stack_of(thread, kind, domain);
    if (!stack)
        return -1;
    /* Log the pop unless its push was dropped. A pop with nothing open is logged, so that the
     * report can say so. */
    if (stack->depth ? !(stack->unrecorded & 1) : !thread->is_forwarding)
        UM_EMIT(thread, um_now(), POP, pop, .thread = thread->id, .kind = (uint8_t)kind,
                .domain = domain);
    stack->unrecorded >>= 1;
    if (stack->captured_depth && stack->captured_depth == stack->depth) {
        stack->captured_depth = 0;
        um_window_leave(thread);
    }
    return stack->depth ? (int)(--stack->depth & INT32_MAX) : -1;
}

/* Adding and removing return whether the table changed. */
static bool add_captured(uint64_t id) {
    pthread_mutex_lock(&lock);
    const bool is_added = um_table_put(&captured, id);
    pthread_mutex_unlock(&lock);
    return is_added;
}

static bool remove_captured(uint64_t id) {
    pthread_mutex_lock(&lock);
    void *const entry = um_table_find(&captured, id);
    if (entry)
        um_table_remove(&captured, entry);
    pthread_mutex_unlock(&lock);
    return entry;
}

uint64_t um_range_start(struct um_thread *thread, enum um_range_kind kind, uint32_t domain,
                        uint32_t name) {
    if (thread->is_forwarding)
        return UM_RANGE_UNRECORDED;
    const uint64_t id = atomic_fetch_add_explicit(&last_range_id, 1, memory_order_relaxed) + 1;
    const uint64_t mark = is_captured(thread, kind, name) && add_captured(id) ? CAPTURED : 0;
    if (mark)
        um_window_enter(thread);
    const bool is_recorded =
        UM_EMIT(thread, um_now(), RANGE_START, range_start, .thread = thread->id, .id = id,
                .name = name, .kind = (uint8_t)kind, .domain = domain);
    return is_recorded || mark ? id | mark : UM_RANGE_UNRECORDED;
}

void um_range_end(struct um_thread *thread, uint64_t id) {
    if (id == 0 || id == UM_RANGE_UNRECORDED)
        return;
    UM_EMIT(thread, um_now(), RANGE_END, range_end, .thread = thread->id, .id = id & ~CAPTURED);
    if (id & CAPTURED && remove_captured(id & ~CAPTURED))
        um_window_leave(thread);
}

void um_ranges_forget(void) {
    if (captured.entries)
        UM_ABANDON(captured);
    captured = (struct um_table){.entry_size = captured.entry_size};
    pthread_mutex_init(&lock, NULL);
}
