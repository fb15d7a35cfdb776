#include "lib/sources/faults/pacer.h"

#include "lib/base/clock.h"
#include "lib/record/thread.h"

#include <sys/resource.h>

enum { POLL_MS = 20, FLOOD_AGE_PER_WAIT = 8, ANSWER_MS = 100 };

void um_pacer_init(struct um_pacer *pacer, struct um_helper *reader) {
    pacer->reader = reader;
    sem_init(&pacer->answer, 0, 0);
    pacer->takes_requests = true;
}

static uint64_t faults_so_far(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_minflt;
}

/* Logs when floods begin and end, so that the report knows where faults may have gone unseen. To be
 * safe, a flood is logged from before it was noticed until it has ended and sampling has
 * resumed. */
static void log_flood(struct um_pacer *pacer, uint64_t faults) {
    const uint64_t now = um_now();
    const bool is_flooded =
        (pacer->logged.time && faults - pacer->logged.faults >= UM_FLOOD_FAULTS) ||
        (pacer->logged.is_flooded && !pacer->pace.is_on);
    if (!is_flooded && now - pacer->logged.time < UM_FLOOD_WINDOW_NS)
        return;
    struct um_thread *const thread = is_flooded != pacer->logged.is_flooded ? um_enter() : NULL;
    if (thread) {
        UM_EMIT(thread, is_flooded ? pacer->logged.time : now, FAULT_FLOOD, fault_flood,
                .has_begun = is_flooded);
        um_leave(thread);
    }
    pacer->logged.is_flooded = is_flooded;
    pacer->logged.time = now;
    pacer->logged.faults = faults;
}

/* Waking every millisecond would alone cost several percent. So the longer a flood has lasted, the
 * later its end is noticed. */
static unsigned milliseconds_to_wait(const struct um_pacer *pacer, uint64_t now) {
    const uint64_t in_flood = 1 + (now - pacer->flood_start) / FLOOD_AGE_PER_WAIT / UM_NS_PER_MS;
    return pacer->pace.is_flooded && in_flood < POLL_MS ? (unsigned)in_flood : POLL_MS;
}

void um_pacer_step(struct um_pacer *pacer, struct um_fault_rings *rings,
                   struct um_drained drained) {
    struct um_pace *const pace = &pacer->pace;
    const bool was_on = pace->is_on, was_flooded = pace->is_flooded;
    const bool is_requested = atomic_exchange(&pacer->is_requested, false);
    const bool has_seen_call = atomic_exchange(&pacer->has_seen_call, false);
    const struct um_pace_reading reading = {
        .now = um_clock_read(CLOCK_MONOTONIC),
        .faults = faults_so_far(),
        .reader_ns = um_clock_read(CLOCK_THREAD_CPUTIME_ID),
        .samples = drained.samples,
        .lost = drained.lost,
        .has_call_returned = is_requested || (was_on && has_seen_call),
    };
    um_pace_update(pace, &reading);
    if (!pace->is_on)
        pacer->takes_requests = um_pace_would_resume_for_call(pace, reading.now);
    if (pace->is_on != was_on)
        um_fault_rings_switch(rings, pace->is_on);
    if (!was_flooded)
        pacer->flood_start = reading.now;
    if (pace->is_on)
        pacer->takes_requests = false;
    /* A request can have come while the rings were being switched on for another reason. */
    if (is_requested || (pace->is_on && atomic_exchange(&pacer->is_requested, false)))
        sem_post(&pacer->answer);
    log_flood(pacer, reading.faults);
    const unsigned milliseconds = milliseconds_to_wait(pacer, reading.now);
    if (pace->is_on)
        um_fault_rings_wait(rings, (int)milliseconds);
    else
        um_helper_sleep(pacer->reader, milliseconds);
}

void um_pacer_rest(struct um_pacer *pacer, struct um_fault_rings *rings) {
    log_flood(pacer, faults_so_far());
    um_fault_rings_switch(rings, false);
    pacer->pace.is_on = false;
    pacer->logged.time = 0;
    pacer->takes_requests = true;
}

void um_pacer_stop(struct um_pacer *pacer) {
    log_flood(pacer, faults_so_far());
    pacer->takes_requests = false;
    sem_post(&pacer->answer);
}

void um_pacer_request(struct um_pacer *pacer) {
    if (!atomic_load_explicit(&pacer->has_seen_call, memory_order_relaxed))
        pacer->has_seen_call = true;
    if (!atomic_load_explicit(&pacer->takes_requests, memory_order_relaxed))
        return;
    const struct um_host_state host = um_host_save();
    /* Discard answers to earlier requests that timed out. */
    while (sem_trywait(&pacer->answer) == 0)
        continue;
    if (atomic_exchange(&pacer->takes_requests, false)) {
        pacer->is_requested = true;
        um_helper_wake(pacer->reader);
        um_semaphore_wait(&pacer->answer, ANSWER_MS);
    }
    um_host_restore(host);
}
