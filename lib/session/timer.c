#include "lib/session/timer.h"

#include "lib/base/clock.h"
#include "lib/base/host.h"
#include "lib/record/thread.h"
#include "lib/record/window.h"
#include "lib/record/writer.h"
#include "lib/session/sources.h"
#include "lib/stacks/modules.h"

#include <unistd.h>

enum { TICK_MS = 1000, POLL_NS = 100 * 1000, WAIT_MAX_S = 60 };

enum stage { UNSTARTED, STARTING, TICKING, FINISHED };

static struct timer {
    struct um_helper thread;
    const char *folder, *stem;
    void (*end)(void);
    _Atomic enum stage stage;
    atomic_bool should_finish, is_given_up;
} timer;

static void give_up_recording(void) {
    um_warn("cannot start a thread, so nothing is recorded. Check ulimit -u and ulimit -v.");
    um_recording_switch_off();
}

static void run(struct um_helper *thread) {
    if (!um_writer_start(timer.folder, timer.stem))
        give_up_recording();
    if (um_is_recording()) {
        um_sources_start_threads();
        um_window_start_clock();
    }
    timer.stage = TICKING;
    while (!timer.should_finish && um_helper_sleep(thread, TICK_MS) && !um_only_helpers_remain()) {
        if (timer.should_finish || !um_is_recording())
            continue;
        um_sources_tick();
        um_window_tick();
        um_modules_refresh();
        um_writer_flush();
    }
    um_window_stop_clock();
    um_sources_finish();
    um_modules_refresh();
    um_writer_flush(); /* a later exit handler may crash */
    timer.stage = FINISHED;
    /* Never return while the program exits. glibc may count the exiting thread as gone, and would
     * then call exit again when our last thread returns. */
    while (timer.should_finish)
        pause();
    timer.end();
}

void um_timer_init(const char *folder, const char *stem, void (*end)(void)) {
    if (timer.stem) /* the parent's, after a fork */
        UM_ABANDON(timer);
    timer = (struct timer){.folder = folder, .stem = stem, .end = end};
}

void um_timer_start(void) {
    if (um_timer_has_started())
        return;
    struct um_shield shield;
    um_shield_raise(&shield);
    enum stage before = UNSTARTED;
    if (atomic_compare_exchange_strong(&timer.stage, &before, STARTING) &&
        !um_helper_start(&timer.thread, "umprof-timer", run)) {
        give_up_recording();
        timer.stage = FINISHED;
    }
    um_shield_lower(&shield);
}

bool um_timer_has_started(void) {
    return timer.stage != UNSTARTED;
}

/* Polls, since any number of threads and signal handlers may be waiting. */
static bool await(enum stage stage) {
    const uint64_t start = um_clock_read(CLOCK_MONOTONIC);
    uint64_t progressed_at = start;
    for (unsigned progress = um_helper_progress; timer.stage < stage;) {
        const uint64_t now = um_clock_read(CLOCK_MONOTONIC);
        if (progress != um_helper_progress) {
            progress = um_helper_progress;
            progressed_at = now;
        }
        if ((now - progressed_at) / UM_NS_PER_S >= UM_STUCK_AFTER_S ||
            (now - start) / UM_NS_PER_S >= WAIT_MAX_S)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    return true;
}

void um_timer_await_start(void) {
    await(TICKING);
}

bool um_timer_finish_sources(void) {
    if (timer.stage != FINISHED && !timer.is_given_up) {
        timer.should_finish = true;
        um_helper_wake(&timer.thread);
        if (!await(FINISHED)) {
            timer.is_given_up = true;
            um_clock_detach(); /* CUDA is about to be torn down */
        }
    }
    return timer.stage == FINISHED;
}
