/* The phase that is recorded, with --delay, --duration, --capture-range or --capture-region.
 *
 * The window is open while its times allow and some thread is inside its range or region, if it has
 * one. Closing it only logs the fact, since work launched inside may still run, and it may soon
 * open again. Once that work is over and the window has stayed closed for a while, the sources
 * rest: they stop collecting, which saves their overhead. They wake before the call that opens the
 * window returns. */
#ifndef UM_RECORD_WINDOW_H
#define UM_RECORD_WINDOW_H

#include "lib/record/thread.h"

/* Without a window, it stays UM_WINDOW_OPEN. */
extern _Atomic enum um_window_state um_window_state;

static inline bool um_window_is_wanted(void) {
    return um_options.delay_ns || um_options.duration_ns || um_options.follows_profiler_api ||
           um_options.capture_region;
}

static inline bool um_window_is_resting(void) {
    return um_window_state == UM_WINDOW_RESTING;
}

/* Whether a record lies wholly in the latest period of rest, and so can be dropped. */
bool um_window_excludes(uint64_t start, uint64_t end);

/* Call the next group of functions inside um_enter. */

/* Whether a range of this kind and name is the one to capture. */
bool um_window_is_region(enum um_range_kind kind, uint32_t name);

/* Each enter must be matched by a leave, which may come on another thread. */
void um_window_enter(struct um_thread *thread);
void um_window_leave(struct um_thread *thread);

/* cudaProfilerStart and Stop, which do not nest. */
void um_window_switch_profiler(struct um_thread *thread, bool is_on);

/* For the session, outside um_enter. */

struct um_window_sources {
    bool (*has_window_work)(void);
    void (*rest)(void), (*wake)(void);
};

/* Call it when the recording starts, also in a forked child. */
void um_window_start(struct um_window_sources sources);

/* Opens or closes the window if its time has come. */
void um_window_follow_clock(void);

/* These run on the timer thread. */
void um_window_start_clock(void);
void um_window_tick(void);
void um_window_stop_clock(void);

#endif
