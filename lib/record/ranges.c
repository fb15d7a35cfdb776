#include "lib/record/ranges.h"

#include "lib/base/clock.h"

#include <stdlib.h>

/* One thread's open ranges of one kind and domain. */
struct um_range_stack {
    struct um_range_stack *next;
    enum um_range_kind kind;
    uint32_t domain;
    uint32_t depth;
    uint64_t unrecorded; /* a bit for each of the innermost 64; bit 0 is the top */
};

static _Atomic uint64_t last_range_id;

static void destroy_stacks(struct um_range_stack *stack) {
    for (struct um_range_stack *next; stack; stack = next) {
        next = stack->next;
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
    /* A pop too many is logged, so that the report can say so. */
    if (stack->depth ? !(stack->unrecorded & 1) : !thread->is_forwarding)
        UM_EMIT(thread, um_now(), POP, pop, .thread = thread->id, .kind = (uint8_t)kind,
                .domain = domain);
    stack->unrecorded >>= 1;
    return stack->depth ? (int)(--stack->depth & INT32_MAX) : -1;
}

uint64_t um_range_start(struct um_thread *thread, enum um_range_kind kind, uint32_t domain,
                        uint32_t name) {
    if (thread->is_forwarding)
        return UM_RANGE_UNRECORDED;
    const uint64_t id = atomic_fetch_add_explicit(&last_range_id, 1, memory_order_relaxed) + 1;
    const bool is_recorded =
        UM_EMIT(thread, um_now(), RANGE_START, range_start, .thread = thread->id, .id = id,
                .name = name, .kind = (uint8_t)kind, .domain = domain);
    return is_recorded ? id : UM_RANGE_UNRECORDED;
}

void um_range_end(struct um_thread *thread, uint64_t id) {
    if (id != 0 && id != UM_RANGE_UNRECORDED)
        UM_EMIT(thread, um_now(), RANGE_END, range_end, .thread = thread->id, .id = id);
}
