/* The phase that is recorded, with --delay, --duration, --capture-range or --capture-region.
 *
 * The window is open while its times allow and its range or region, if it has one, is entered on
 * any thread. Closing it only logs that, since work launched inside may still run, and it may soon
 * open again. The sources rest once that work is over and the window has stayed closed for a while.
 * They wake before the call that opens it returns. */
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

/* Whether a record lies wholly in the latest rest, so that it is of no use. */
bool um_window_excludes(uint64_t start, uint64_t end);

/* The rest of these run inside um_enter. */

/* Whether a range of this kind and name is the one to capture. */
bool um_window_is_region(enum um_range_kind kind, uint32_t name);

/* Each entry needs its leaving, on any thread. */
void um_window_enter(struct um_thread *thread);
void um_window_leave(struct um_thread *thread);

/* cudaProfilerStart and Stop, which do not nest. */
void um_window_switch_profiler(struct um_thread *thread, bool is_on);

/* For the session, outside um_enter. */

struct um_window_sources {
    bool (*has_window_work)(void);
    void (*rest)(void), (*wake)(void);
};

/* As the recording starts, in a forked child too. */
void um_window_start(struct um_window_sources sources);

/* Opens or closes the window if its time has come. */
void um_window_follow_clock(void);

/* These run on the timer thread. */
void um_window_start_clock(void);
void um_window_tick(void);
void um_window_stop_clock(void);

#endif
