#include "lib/session/session.h"

#include "lib/config/environment.h"
#include "lib/record/fork.h"
#include "lib/record/window.h"
#include "lib/session/ending.h"
#include "lib/session/identity.h"
#include "lib/session/sources.h"
#include "lib/session/timer.h"
#include "lib/stacks/modules.h"
#include "lib/stacks/stacks.h"
#include "lib/stacks/unwind.h"

#include <unistd.h>

enum { START_WAIT_MS = 1000 };

enum state {
    IDLE,
    AWAITING_CUDA, /* a forked child, which gets a log only if it uses CUDA */
    STARTING,
    STARTED,
    OVER,
};

static _Atomic enum state state;
static _Thread_local bool is_starting;
static atomic_bool uses_cuda;

static void complain(const char *option, const char *variable, const char *value,
                     const char *expected) {
    (void)option;
    um_warn("ignoring %s=%s: expected %s.", variable, value, expected);
}

/* Other threads may have held any lock, so the child drops everything without looking at it. */
static void forget_parent(void) {
    const int host_errno = errno;
    state = uses_cuda ? OVER : AWAITING_CUDA; /* CUDA does not survive a fork */
    um_helpers_forget();
    um_recording_forget();
    um_stacks_forget();
    um_sources_forget();
    errno = host_errno;
}

static void note_other_tools(void) {
    const char *const cuda_tool = um_environment_other_tool(UM_CUDA_VARIABLE);
    if (cuda_tool && !uses_cuda)
        um_note(UM_NOTE_COUNTERS_UNAVAILABLE, UM_OTHER_TOOL_TEXT, cuda_tool);
    const char *const nvtx_tool = um_environment_other_tool(UM_NVTX_VARIABLE);
    if (nvtx_tool)
        um_note(UM_NOTE_NOT_RECORDED,
                "NVTX ranges and names went to %s. Unset " UM_NVTX_VARIABLE " to record them.",
                nvtx_tool);
}

static void once_per_program(void) {
    pthread_atfork(NULL, NULL, forget_parent);
    um_options_read(&(struct um_options){0}, complain);
}

static bool begin(void) {
    if (!um_options_select_rank(&um_options, um_identity()->job.rank))
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, once_per_program);
    um_timer_init(um_identity()->folder, um_identity_log(), um_ending_after_last_thread);
    note_other_tools();
    um_window_start(
        (struct um_window_sources){um_sources_have_window_work, um_sources_rest, um_sources_wake});
    um_recording_switch_on(
        (struct um_listener){um_sources_observe, um_timer_start, um_sources_after_call});
    um_ending_arm();
    um_sources_start();
    um_window_follow_clock();
    /* What follows may wait for the loader, while other threads start CUDA. */
    static pthread_once_t unwinder_once = PTHREAD_ONCE_INIT;
    pthread_once(&unwinder_once, um_unwind_init);
    um_modules_refresh();
    return true;
}

bool um_session_start(enum um_client client) {
    if (is_starting)
        return um_is_recording();
    const struct um_host_state host = um_host_save();
    um_options_load();
    if (client == UM_CLIENT_CUDA)
        uses_cuda = true;
    enum state before = state == AWAITING_CUDA && client == UM_CLIENT_CUDA ? AWAITING_CUDA : IDLE;
    if (atomic_compare_exchange_strong(&state, &before, STARTING)) {
        is_starting = true;
        state = begin() ? STARTED : OVER;
        is_starting = false;
    }
    /* Another thread is starting the recording. The wait is bounded, as that thread may need the
     * loader's lock, which this one may hold. */
    for (int waited_ms = 0; state == STARTING && waited_ms < START_WAIT_MS; waited_ms++)
        usleep(1000);
    if (client == UM_CLIENT_CUDA && um_is_recording()) {
        um_timer_start();
        um_timer_await_start();
    }
    um_host_restore(host);
    return um_is_recording();
}
