#include "lib/record/window.h"

#include "lib/base/clock.h"
#include "lib/record/string_ids.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    /* The sources rest only once the window has been closed for CLOSED_MIN_NS, and for
     * CLOSED_PER_SWITCH times what resting and waking last took. So switching stays cheap. */
    CLOSED_MIN_NS = 100 * UM_NS_PER_MS,
    CLOSED_PER_SWITCH = 50,
    SKEW_NS = 5 * UM_NS_PER_MS, /* by which a GPU's clock can be behind */
    SLEEP_MAX_MS = 250,         /* the clock can be set while we sleep */
    STOP_MS = 1000,
};

_Atomic enum um_window_state um_window_state = UM_WINDOW_OPEN;

static struct window {
    pthread_mutex_t lock; /* held while the sources rest or wake, so that opening waits */
    struct um_window_sources sources;
    struct um_string_key region;
    struct um_helper clock;
    uint64_t entries; /* captured regions that are open now */
    bool is_profiling;
    uint64_t logged_at; /* the time of the last logged change of state */
    uint32_t logged_by;
    uint64_t opens_at, ends_at; /* on CLOCK_REALTIME; ends_at is UINT64_MAX until it is known */
    uint64_t closed_at, rest_ns, wake_ns;  /* on CLOCK_MONOTONIC */
    _Atomic uint64_t rest_start, rest_end; /* on the log's clock */
} window;

bool um_window_excludes(uint64_t start, uint64_t end) {
    return end < window.rest_end && start >= window.rest_start;
}

static uint64_t later_by(uint64_t time, uint64_t nanoseconds) {
    return nanoseconds < UINT64_MAX - time ? time + nanoseconds : UINT64_MAX;
}

static bool has_trigger(void) {
    return um_options.follows_profiler_api || um_options.capture_region;
}

/* The log is sorted by time, and keeps the order of equal times only within one thread. So a change
 * on another thread is stamped at least 1 ns after the previous one. */
static void log_state(struct um_thread *thread, enum um_window_state state, uint64_t time) {
    const uint64_t earliest = window.logged_at + (thread->id != window.logged_by);
    window.logged_at = time > earliest ? time : earliest;
    window.logged_by = thread->id;
    UM_EMIT(thread, window.logged_at, WINDOW, window, .state = (uint8_t)state);
}

/* CUPTI may call back, so this runs outside um_enter. Returns how long it took. */
static uint64_t call_sources(struct um_thread *thread, void (*call)(void)) {
    const uint64_t start = um_clock_read(CLOCK_MONOTONIC);
    const struct um_host_state host = um_host_save();
    const int host_errno = thread->host_errno;
    thread->is_inside = false;
    call();
    thread->is_inside = true;
    thread->host_errno = host_errno;
    um_host_restore(host);
    return um_clock_read(CLOCK_MONOTONIC) - start;
}

static void open_window(struct um_thread *thread) {
    if (um_window_is_resting()) {
        window.rest_end = um_now() - SKEW_NS;
        um_window_state = UM_WINDOW_CLOSED;
        window.wake_ns = call_sources(thread, window.sources.wake);
    }
    um_window_state = UM_WINDOW_OPEN;
    log_state(thread, UM_WINDOW_OPEN, um_now());
    if (um_options.duration_ns && window.ends_at == UINT64_MAX) {
        window.ends_at = later_by(um_clock_read(CLOCK_REALTIME), um_options.duration_ns);
        um_helper_wake(&window.clock);
    }
}

/* If --duration has run out, the log gets the time at which it did, however late we notice. */
static void close_window(struct um_thread *thread, uint64_t now) {
    const uint64_t late_ns = now > window.ends_at ? now - window.ends_at : 0;
    log_state(thread, UM_WINDOW_CLOSED, um_now() - late_ns);
    um_window_state = UM_WINDOW_CLOSED;
    window.closed_at = um_clock_read(CLOCK_MONOTONIC);
}

/* Opens or closes the window as needed. Call it with the lock held. Returns the time that it
 * read. */
static uint64_t update(struct um_thread *thread) {
    const uint64_t now = um_clock_read(CLOCK_REALTIME);
    const bool should_be_open = (window.entries > 0 || window.is_profiling || !has_trigger()) &&
                                now >= window.opens_at && now < window.ends_at;
    if (should_be_open && um_window_state != UM_WINDOW_OPEN)
        open_window(thread);
    else if (!should_be_open && um_window_state == UM_WINDOW_OPEN)
        close_window(thread, now);
    return now;
}

bool um_window_is_region(enum um_range_kind kind, uint32_t name) {
    return (kind == UM_RANGE_NVTX || kind == UM_RANGE_KOKKOS_REGION) && name != 0 &&
           name == um_string_key_id(&window.region);
}

void um_window_enter(struct um_thread *thread) {
    pthread_mutex_lock(&window.lock);
    window.entries++;
    update(thread);
    pthread_mutex_unlock(&window.lock);
}

void um_window_leave(struct um_thread *thread) {
    pthread_mutex_lock(&window.lock);
    window.entries -= window.entries > 0;
    update(thread);
    pthread_mutex_unlock(&window.lock);
}

void um_window_switch_profiler(struct um_thread *thread, bool is_on) {
    if (!um_options.follows_profiler_api)
        return;
    pthread_mutex_lock(&window.lock);
    window.is_profiling = is_on;
    update(thread);
    pthread_mutex_unlock(&window.lock);
}

/* Returns the nanoseconds until --delay or --duration next runs out, or UINT64_MAX. */
static uint64_t follow_clock(void) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return UINT64_MAX;
    pthread_mutex_lock(&window.lock);
    const uint64_t now = update(thread);
    const uint64_t next = now < window.opens_at ? window.opens_at : window.ends_at;
    pthread_mutex_unlock(&window.lock);
    um_leave(thread);
    return now < next ? next - now : UINT64_MAX;
}

static void log_time(const char *key, uint64_t nanoseconds) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, nanoseconds);
    if (nanoseconds)
        um_property(key, text);
}

void um_window_start(struct um_window_sources sources) {
    if (!um_window_is_wanted())
        return;
    const uint64_t opens_at = later_by(um_loaded_at, um_options.delay_ns);
    window = (struct window){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .sources = sources,
                             .region = um_string_key_of(um_options.capture_region),
                             .opens_at = um_options.delay_ns ? opens_at : 0,
                             .ends_at = um_options.duration_ns && !has_trigger()
                                            ? later_by(opens_at, um_options.duration_ns)
                                            : UINT64_MAX,
                             .rest_end = UINT64_MAX};
    um_window_state = UM_WINDOW_RESTING;
    log_time(UM_PROPERTY_WINDOW_DELAY, um_options.delay_ns);
    log_time(UM_PROPERTY_WINDOW_DURATION, um_options.duration_ns);
    if (um_options.follows_profiler_api)
        um_property(UM_PROPERTY_WINDOW_RANGE, UM_CAPTURE_PROFILER_API);
    if (um_options.capture_region)
        um_property(UM_PROPERTY_WINDOW_REGION, um_options.capture_region);
}

static void keep_time(struct um_helper *clock) {
    for (bool goes_on = true; goes_on;) {
        const uint64_t wait_ms = follow_clock() / UM_NS_PER_MS + 1;
        goes_on = um_helper_sleep(clock, wait_ms < SLEEP_MAX_MS ? (unsigned)wait_ms : SLEEP_MAX_MS);
    }
}

static bool has_times(void) {
    return um_options.delay_ns || um_options.duration_ns;
}

void um_window_follow_clock(void) {
    if (has_times())
        follow_clock();
}

/* The first CUDA call waits for this, so a window that is due is open by then. */
void um_window_start_clock(void) {
    um_window_follow_clock();
    if (has_times() && !um_helper_start(&window.clock, "umprof-window", keep_time))
        um_note_and_warn(UM_NOTE_TRUNCATED, "--delay and --duration need a thread, and none could "
                                            "be started. Raise `ulimit -u`.");
}

void um_window_stop_clock(void) {
    um_helper_stop(&window.clock, STOP_MS);
}

static bool is_rest_due(void) {
    const uint64_t closed_ns = um_clock_read(CLOCK_MONOTONIC) - window.closed_at;
    return um_window_state == UM_WINDOW_CLOSED && closed_ns >= CLOSED_MIN_NS &&
           closed_ns / CLOSED_PER_SWITCH >= window.rest_ns + window.wake_ns &&
           !window.sources.has_window_work();
}

void um_window_tick(void) {
    struct um_thread *const thread = um_window_state == UM_WINDOW_CLOSED ? um_enter() : NULL;
    if (!thread)
        return;
    /* Only try the lock: a thread that exits from a signal handler may hold it for good. */
    if (pthread_mutex_trylock(&window.lock) == 0) {
        if (is_rest_due()) {
            log_state(thread, UM_WINDOW_RESTING, um_now());
            window.rest_start = um_now();
            window.rest_end = UINT64_MAX;
            um_window_state = UM_WINDOW_RESTING;
            window.rest_ns = call_sources(thread, window.sources.rest);
        }
        pthread_mutex_unlock(&window.lock);
    }
    um_leave(thread);
}
