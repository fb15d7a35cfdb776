#include "lib/sources/faults/faults.h"

#include "lib/base/clock.h"
#include "lib/base/descriptor_table.h"
#include "lib/base/fork_gate.h"
#include "lib/base/helper.h"
#include "lib/config/active_options.h"
#include "lib/record/meta.h"
#include "lib/record/watched.h"
#include "lib/sources/faults/rings.h"
#include "lib/sources/faults/samples.h"
#include "lib/sources/faults/unwinder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    POLL_MS = 20,
    IDLE_MS = 200,
    START_MS = 10000,
    STOP_MS = 10000,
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
    atomic_bool is_logging;
    struct waiting_fault *_Atomic waiting; /* latest first */
    atomic_size_t waiting_bytes;
    _Atomic uint64_t lost;
} sampler;

/* The process that the sampler runs in; a forked child has none of its threads. */
static _Atomic pid_t owner;

static void keep_if_tracked(const struct um_raw_fault *fault) {
    const uint32_t serial = um_watched_at(fault->address, fault->time);
    if (!serial)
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
    sampler.lost += um_fault_rings_drain(rings, keep_if_tracked);
    um_watched_keep_since(now - PUBLISH_SLACK_NS);
}

/* This thread has its own descriptors, so it must not write to the log or to stderr. */
static void read_rings(struct um_helper *helper) {
    um_watched_keep_since(0);
    struct um_fault_rings *rings = um_fault_rings_create();
    sampler.refusal = rings ? 0 : errno;
    sampler.gap = rings ? um_fault_rings_gap(rings) : 0;
    sem_post(&sampler.is_set_up);
    if (rings) {
        while (!helper->should_stop) {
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
    while (waiting) {
        uint64_t pcs[UM_FAULT_DEPTH];
        const size_t depth = um_fault_unwind(&waiting->fault, pcs, UM_FAULT_DEPTH);
        if (!um_fault_log_add(log, &waiting->fault, waiting->serial, pcs, depth))
            sampler.lost++;
        sampler.waiting_bytes -= sizeof *waiting + waiting->fault.stack_bytes;
        struct waiting_fault *next = waiting->next;
        free(waiting);
        waiting = next;
        um_helper_progress++;
    }
    if (log->is_open && sampler.lost)
        um_loss(UM_LOSS_FAULT_SAMPLES, atomic_exchange(&sampler.lost, 0));
}

static void unwind_faults(struct um_helper *helper) {
    um_descriptors_make_private(
        UM_WITHOUT_STDERR); /* so that libdw takes no number from the host */
    struct um_fault_log log = {0};
    bool is_note_due = !um_fault_unwinder_load();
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

/* A process whose main thread has left ends with its last thread, which flushes stdout. That must
 * be one with the host's descriptors. */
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
        !um_helper_start(&sampler.reader, "umprof-faults", read_rings))
        sampler.refusal = EAGAIN;
    else
        um_semaphore_wait(&sampler.is_set_up, START_MS);
}

/* Views can be tracked with no block around them, so their faults count from now on. */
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

static void finish(void) {
    if (owner == getpid())
        um_helper_stop(&sampler.anchor, 2 * STOP_MS);
}

/* A forked child finds the sampler stale by its pid, as it may run before the recording. */
const struct um_source um_faults_source = {
    .start = start, .start_threads = start_threads, .finish = finish};
