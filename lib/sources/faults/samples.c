#include "lib/sources/faults/samples.h"

#include "lib/base/clock.h"
#include "lib/base/hash.h"
#include "lib/record/watched.h"
#include "lib/stacks/stacks.h"

#include <stdlib.h>

enum { EARLY_FAULTS_MAX = 1 << 19, EARLY_STACKS_MAX = 1 << 12 };

struct um_early_fault {
    uint64_t time, address, stack_key;
    uint32_t thread, serial;
};

struct early_stack {
    uint64_t key;
    uint32_t id;
    size_t depth;
    uint64_t pcs[UM_FAULT_DEPTH];
};

/* Takes the quickest of three readings, since the thread can be preempted between the two
 * clocks. */
void um_fault_log_set_clock(struct um_fault_log *log) {
    uint64_t closest = UINT64_MAX;
    for (int reading = 0; reading < 3; reading++) {
        const uint64_t before = um_clock_read(CLOCK_MONOTONIC);
        const uint64_t now = um_now();
        const uint64_t span = um_clock_read(CLOCK_MONOTONIC) - before;
        if (span < closest) {
            closest = span;
            log->clock_offset = now - (before + span / 2);
        }
    }
}

static void emit(uint64_t time, uint32_t faulting_thread, uint64_t address, uint32_t stack) {
    struct um_thread *thread = um_enter();
    if (!thread)
        return;
    UM_EMIT(thread, time, FAULT_SAMPLE, fault_sample, .thread = faulting_thread, .address = address,
            .stack = stack);
    um_leave(thread);
}

static const struct early_stack *remember_stack(struct um_fault_log *log, const uint64_t *pcs,
                                                size_t depth) {
    const uint64_t key = um_hash_bytes(0, pcs, depth * sizeof *pcs) | 1;
    log->early_stacks.entry_size = sizeof(struct early_stack);
    struct early_stack *stack = log->early_stacks.count < EARLY_STACKS_MAX
                                    ? um_table_put(&log->early_stacks, key)
                                    : um_table_find(&log->early_stacks, key);
    if (stack && stack->depth == 0) {
        stack->depth = depth;
        memcpy(stack->pcs, pcs, depth * sizeof *pcs);
    }
    return stack;
}

bool um_fault_log_add(struct um_fault_log *log, const struct um_raw_fault *fault, uint32_t serial,
                      const uint64_t *pcs, size_t depth) {
    const uint64_t time = fault->time + log->clock_offset;
    if (log->is_open) {
        if (um_watched_was_logged(serial))
            emit(time, fault->thread, fault->address, um_stack_id(pcs, depth, true));
        return true;
    }
    if (!log->early)
        log->early = malloc(EARLY_FAULTS_MAX * sizeof *log->early);
    const struct early_stack *stack = remember_stack(log, pcs, depth);
    if (!log->early || !stack || log->early_count == EARLY_FAULTS_MAX)
        return false;
    log->early[log->early_count++] =
        (struct um_early_fault){time, fault->address, stack->key, fault->thread, serial};
    return true;
}

void um_fault_log_open(struct um_fault_log *log) {
    for (size_t i = 0; i < log->early_count; i++) {
        const struct um_early_fault *fault = &log->early[i];
        struct early_stack *stack = um_table_find(&log->early_stacks, fault->stack_key);
        if (!um_watched_was_logged(fault->serial))
            continue;
        if (!stack->id)
            stack->id = um_stack_id(stack->pcs, stack->depth, true);
        emit(fault->time, fault->thread, fault->address, stack->id);
    }
    um_fault_log_finish(log);
    log->is_open = true;
}

void um_fault_log_finish(struct um_fault_log *log) {
    free(log->early);
    log->early = NULL;
    log->early_count = 0;
    um_table_finish(&log->early_stacks);
}
