#include "lib/sources/faults/faults.h"

#include "lib/base/clock.h"
#include "lib/base/descriptor_table.h"
#include "lib/base/fork_gate.h"
#include "lib/base/helper.h"
#include "lib/base/host.h"
#include "lib/base/shield.h"
#include "lib/config/active_options.h"
#include "lib/record/loss.h"
#include "lib/record/meta.h"
#include "lib/record/recording.h"
#include "lib/record/watched.h"
#include "lib/record/window.h"
#include "lib/sources/faults/pacer.h"
#include "lib/sources/faults/samples.h"
#include "lib/sources/faults/unwinder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    POLL_MS = 20,
    IDLE_MS = 200,
    WAKE_MS = 1000,
    WAKE_POLL_US = 100,
    START_MS = 10000,
    STOP_MS = 10000,
    DEFAULT_STOP_MS = 1000,
    WAITING_BYTES_MAX = 32 << 20
};

/* The kernel stamps a sample a little before it publishes it. */
#define PUBLISH_SLACK_NS (UINT64_C(100) * UM_NS_PER_MS)

struct waiting_fault {
    struct waiting_fault *next;
    uint32_t serial;
    struct um_raw_fault fault;
    uint8_t stack[];
};

static struct sampler {
    struct um_helper reader, unwinder, anchor;
    sem_t is_set_up;
    atomic_int refusal, gap;
    atomic_bool is_logging, is_resting;
    struct waiting_fault *_Atomic waiting; /* latest first */
    atomic_size_t waiting_bytes;
    _Atomic uint64_t lost;
    struct um_drained drained; /* the counts from the reader's last drain */
    struct um_pacer pacer;
    struct um_credit unwinding;
    struct {
        struct waiting_fault *fault;
        size_t depth;
        uint64_t pcs[UM_FAULT_DEPTH];
    } last; /* the stack that was unwound last */
} sampler;

/* The process that the sampler runs in; a forked child has none of its threads. */
static _Atomic pid_t owner;

static bool samples_all(void) {
    return um_options.fault_stacks;
}

static void keep_if_tracked(const struct um_raw_fault *fault) {
    sampler.drained.samples++;
    const uint32_t serial = um_watched_at(fault->address, fault->time);
    if (!serial || (serial & UM_SYSTEM_SERIAL && !samples_all()))
        return;
    const size_t size = sizeof(struct waiting_fault) + fault->stack_bytes;
    struct waiting_fault *copy = sampler.waiting_bytes < WAITING_BYTES_MAX ? malloc(size) : NULL;
    if (!copy) {
        sampler.lost++;
        return;
    }
    sampler.waiting_bytes += size;
    *copy = (struct waiting_fault){.serial = serial, .fault = *fault};
    copy->fault.stack = memcpy(copy->stack, fault->stack, fault->stack_bytes);
    struct waiting_fault *latest = sampler.waiting;
    do
        copy->next = latest;
    while (!atomic_compare_exchange_weak(&sampler.waiting, &latest, copy));
    if (!latest)
        um_helper_wake(&sampler.unwinder);
}

static void drain(struct um_fault_rings *rings) {
    const uint64_t now = um_clock_read(CLOCK_MONOTONIC);
    sampler.drained = (struct um_drained){0};
    sampler.drained.lost = um_fault_rings_drain(rings, keep_if_tracked);
    sampler.lost += sampler.drained.lost;
    um_watched_keep_since(now - PUBLISH_SLACK_NS);
}

/* The thread that opens the window first ends the window's rest and then reads sampler.is_resting.
 * We set that flag and then check the window again, so at least one of us sees the other's
 * change. */
static void begin_rest_if_due(struct um_fault_rings *rings) {
    if (sampler.is_resting || !um_window_is_resting())
        return;
    sampler.is_resting = true;
    if (!samples_all())
        um_pacer_rest(&sampler.pacer, rings);
    um_fault_rings_rest(rings, true);
}

static void rest_if_due(struct um_helper *reader, struct um_fault_rings *rings) {
    begin_rest_if_due(rings);
    if (!sampler.is_resting)
        return;
    drain(rings);
    um_watched_keep_since(UINT64_MAX);
    while (um_window_is_resting() && um_helper_sleep(reader, IDLE_MS))
        continue;
    um_watched_keep_since(0);
    um_fault_rings_rest(rings, false);
    sampler.is_resting = false;
}

/* The reader has its own descriptors, so it must not write to the log's file or to stderr. */
static void read_all(struct um_helper *helper) {
    um_watched_keep_since(0);
    struct um_fault_rings *rings = um_fault_rings_create(UM_SAMPLE_ALL);
    sampler.refusal = rings ? 0 : errno;
    sampler.gap = rings ? um_fault_rings_gap(rings) : 0;
    if (rings)
        begin_rest_if_due(rings);
    sem_post(&sampler.is_set_up);
    if (rings) {
        while (!helper->should_stop) {
            rest_if_due(helper, rings);
            um_fault_rings_wait(rings, POLL_MS);
            drain(rings);
        }
        drain(rings);
        um_fault_rings_settle(rings);
        drain(rings);
        um_fault_rings_destroy(rings);
    }
    um_watched_keep_since(UINT64_MAX);
}

static struct waiting_fault *take_oldest_first(void) {
    struct waiting_fault *oldest = NULL;
    for (struct waiting_fault *rest = atomic_exchange(&sampler.waiting, NULL); rest;) {
        struct waiting_fault *next = rest->next;
        rest->next = oldest;
        oldest = rest;
        rest = next;
    }
    return oldest;
}

/* Whether the last unwind can be reused. The faults of one long copy differ only in registers that
 * do not affect the call stack. */
static bool has_same_callers(const struct um_raw_fault *a, const struct um_raw_fault *b) {
    return a->pc == b->pc && a->registers[UM_DWARF_SP] == b->registers[UM_DWARF_SP] &&
           a->registers[UM_DWARF_LINK] == b->registers[UM_DWARF_LINK] &&
           a->stack_bytes == b->stack_bytes && memcmp(a->stack, b->stack, a->stack_bytes) == 0;
}

static void release(struct waiting_fault *waiting) {
    if (waiting)
        sampler.waiting_bytes -= sizeof *waiting + waiting->fault.stack_bytes;
    free(waiting);
}

/* False if the default sampling has used up its CPU time for unwinding. */
static bool unwind(const struct um_raw_fault *fault) {
    const uint64_t now = um_clock_read(CLOCK_MONOTONIC);
    if (!samples_all() && um_credit_left(&sampler.unwinding, now) <= 0)
        return false;
    const uint64_t before = um_clock_read(CLOCK_THREAD_CPUTIME_ID);
    sampler.last.depth = um_fault_unwind(fault, sampler.last.pcs, UM_FAULT_DEPTH);
    um_credit_spend(&sampler.unwinding, now, um_clock_read(CLOCK_THREAD_CPUTIME_ID) - before);
    return true;
}

static void unwind_waiting(struct um_fault_log *log) {
    if (sampler.is_logging)
        um_fault_log_open(log);
    struct waiting_fault *waiting = take_oldest_first();
    if (waiting) {
        um_forks_hold();
        um_fault_unwinder_refresh();
        um_forks_release();
        um_fault_log_set_clock(log);
    }
    for (struct waiting_fault *next; waiting; waiting = next, um_helper_progress++) {
        next = waiting->next;
        const struct um_raw_fault *const fault = &waiting->fault;
        if (!(sampler.last.fault && has_same_callers(&sampler.last.fault->fault, fault)) &&
            !unwind(fault)) {
            release(waiting);
            continue;
        }
        if (!um_fault_log_add(log, fault, waiting->serial, sampler.last.pcs, sampler.last.depth))
            sampler.lost++;
        release(sampler.last.fault);
        sampler.last.fault = waiting;
    }
    if (samples_all() && log->is_open && sampler.lost)
        um_loss(UM_LOSS_FAULT_SAMPLES, atomic_exchange(&sampler.lost, 0));
}

static void unwind_faults(struct um_helper *helper) {
    um_descriptors_make_private(UM_WITHOUT_STDERR); /* libdw opens files */
    struct um_fault_log log = {0};
    um_forks_hold();
    bool is_note_due = !um_fault_unwinder_load() && samples_all();
    um_forks_release();
    for (bool is_last = false; !is_last;) {
        is_last = !um_helper_sleep(helper, IDLE_MS);
        unwind_waiting(&log);
        if (is_note_due && log.is_open) {
            um_note(UM_NOTE_NOT_RECORDED,
                    "CPU faults have only their instruction: " UM_LIBDW_MISSING);
            is_note_due = false;
        }
    }
    um_fault_log_finish(&log);
}

static void read_some(struct um_helper *helper) {
    struct um_fault_rings *const rings = um_fault_rings_create(UM_SAMPLE_SOME);
    if (rings && um_helper_start(&sampler.unwinder, "umprof-unwind", unwind_faults)) {
        sampler.is_logging = true;
        um_watched_keep_since(0);
        while (!helper->should_stop && um_is_recording()) {
            rest_if_due(helper, rings);
            drain(rings);
            um_pacer_step(&sampler.pacer, rings, sampler.drained);
        }
        drain(rings);
        um_watched_keep_since(UINT64_MAX);
    }
    um_pacer_stop(&sampler.pacer);
    um_fault_rings_destroy(rings);
}

/* When the main thread has called pthread_exit, the process ends with its last thread, which
 * flushes stdout. The reader and unwinder lack the host's descriptors, so this thread outlives
 * them. */
static void outlast_the_others(struct um_helper *helper) {
    while (um_helper_sleep(helper, IDLE_MS) && !sampler.refusal && !um_only_helpers_remain()) {
    }
    um_helper_stop(&sampler.reader, STOP_MS);
    um_helper_stop(&sampler.unwinder, STOP_MS);
}

void um_faults_start_sampling(void) {
    const pid_t self = getpid();
    const pid_t previous = atomic_exchange(&owner, self);
    if (previous == self)
        return;
    if (previous)
        memset(&sampler, 0, sizeof sampler);
    sem_init(&sampler.is_set_up, 0, 0);
    if (!um_helper_start(&sampler.anchor, "umprof-anchor", outlast_the_others) ||
        !um_helper_start(&sampler.unwinder, "umprof-unwind", unwind_faults) ||
        !um_helper_start(&sampler.reader, "umprof-faults", read_all))
        sampler.refusal = EAGAIN;
    else
        um_semaphore_wait(&sampler.is_set_up, START_MS);
}

/* Starts sampling at once, since a View can be tracked without any tracked malloc block to start
 * it. */
static void start(void) {
    if (um_options.fault_stacks && um_options.system_memory)
        um_faults_start_sampling();
}

static void start_threads(void) {
    if (!um_options.fault_stacks)
        return;
    um_faults_start_sampling();
    if (sampler.refusal) {
        um_note_and_warn(UM_NOTE_NOT_RECORDED, "CPU faults have no call stacks: %s",
                         um_fault_event_refusal(sampler.refusal));
        return;
    }
    if (sampler.gap)
        um_note(UM_NOTE_NOT_RECORDED, "Some threads' CPU faults have no call stacks: %s",
                um_fault_event_refusal(sampler.gap));
    um_coverage(0, UM_FEATURE_FAULT_STACKS);
    sampler.is_logging = true;
    um_helper_wake(&sampler.unwinder);
}

/* Starts the default sampling at the first allocation that is not pinned. The user did not ask for
 * it, so it costs nothing until then, and fails silently. */
static void observe(struct um_event *event) {
    if (event->type != UM_EVENT_ALLOCATE || event->allocate.kind == UM_MEMORY_PINNED ||
        owner != 0 || samples_all() || !um_options_want_fault_stacks(&um_options) ||
        atomic_exchange(&owner, getpid()) != 0)
        return;
    const struct um_host_state host = um_host_save();
    struct um_shield shield;
    um_shield_raise(&shield);
    if (!um_fault_event_may_be_fatal()) {
        um_pacer_init(&sampler.pacer, &sampler.reader);
        if (!um_helper_start(&sampler.reader, "umprof-faults", read_some))
            um_pacer_stop(&sampler.pacer);
    }
    um_shield_lower(&shield);
    um_host_restore(host);
}

static void after_call(void) {
    if (!um_window_is_resting())
        um_pacer_request(&sampler.pacer);
}

static void wake(void) {
    if (owner != getpid())
        return;
    if (sampler.is_resting)
        um_helper_wake(&sampler.reader);
    for (int waited_us = 0; sampler.is_resting && waited_us < WAKE_MS * 1000;
         waited_us += WAKE_POLL_US)
        usleep(WAKE_POLL_US);
    after_call();
}

static void finish(void) {
    /* Taking ownership keeps a later allocation from starting the sampler. */
    if (atomic_exchange(&owner, getpid()) != getpid())
        return;
    if (samples_all()) {
        um_helper_stop(&sampler.anchor, 2 * STOP_MS);
    } else {
        um_helper_stop(&sampler.reader, DEFAULT_STOP_MS);
        um_helper_stop(&sampler.unwinder, DEFAULT_STOP_MS);
    }
}

/* There is no `forget`. The sampler may run before the recording starts, and so before its fork
 * handler exists; a forked child tells by `owner` that the sampler is not its own. */
const struct um_source um_faults_source = {.start = start,
                                           .start_threads = start_threads,
                                           .observe = observe,
                                           .after_call = after_call,
                                           .wake = wake,
                                           .finish = finish};
