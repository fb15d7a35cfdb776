#include "lib/session/session.h"

#include "lib/config/environment.h"
#include "lib/record/writer.h"
#include "lib/session/identity.h"
#include "lib/session/sources.h"
#include "lib/stacks/modules.h"
#include "lib/stacks/stacks.h"
#include "lib/stacks/unwind.h"

#include <stdlib.h>
#include <unistd.h>

enum { TICK_MS = 1000, TIMER_STOP_MS = 10 * 1000 };

enum state {
    IDLE,
    AWAITING_CUDA, /* a forked child: only CUDA makes it worth a log of its own */
    STARTING,
    STARTED,
    OVER,
};

static _Atomic enum state state;
static _Thread_local bool is_starting;
static atomic_bool uses_cuda, has_quiesced;
static _Atomic pid_t owner;
static struct um_helper timer;

static void complain(const char *option, const char *variable, const char *value,
                     const char *expected) {
    (void)option;
    um_warn("ignoring %s=%s: expected %s.", variable, value, expected);
}

/* Other threads may have held any lock, so the child drops everything without looking at it. */
static void forget_parent(void) {
    const int host_errno = errno;
    state = uses_cuda ? OVER : AWAITING_CUDA; /* CUDA does not survive a fork */
    has_quiesced = false;
    timer = (struct um_helper){0};
    um_helpers_forget();
    um_recording_forget();
    um_stacks_forget();
    um_sources_forget();
    errno = host_errno;
}

static void run_timer(struct um_helper *helper) {
    while (um_helper_sleep(helper, TICK_MS) && !um_only_helpers_remain()) {
        if (!um_is_recording())
            continue;
        um_sources_tick();
        um_modules_refresh();
        um_writer_flush();
    }
    if (!helper->should_stop) /* the process ends with its last thread, and that is this one */
        um_session_finish();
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
    owner = getpid();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, once_per_program);
    char *const stem = um_identity_log();
    note_other_tools();
    /* What follows may wait for the loader or the disk, while other threads start CUDA. */
    um_recording_switch_on(um_sources_observe);
    static pthread_once_t unwinder_once = PTHREAD_ONCE_INIT;
    pthread_once(&unwinder_once, um_unwind_init);
    um_modules_refresh();
    if (!um_writer_start(um_identity()->folder, stem) ||
        !um_helper_start(&timer, "umprof-timer", run_timer)) {
        um_warn("cannot start a thread, so nothing is recorded. Check ulimit -u and ulimit -v.");
        um_recording_switch_off();
        um_writer_finish();
        return false;
    }
    if (um_is_recording())
        um_sources_start();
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
    /* Not for ever: this thread may hold the loader's lock, which the starting one needs. */
    for (int waited_ms = 0; state == STARTING && waited_ms < TICK_MS; waited_ms++)
        usleep(1000);
    um_host_restore(host);
    return um_is_recording();
}

/* False in a child of the process that started the recording, even after a raw clone. */
static bool is_ours(void) {
    return owner == getpid();
}

static void quiesce(void) {
    if (atomic_exchange(&has_quiesced, true))
        return;
    um_helper_stop(&timer, TIMER_STOP_MS);
    um_sources_finish();
}

static void at_exit(void) {
    if (!is_ours())
        return;
    const struct um_host_state host = um_host_save();
    quiesce();
    um_writer_flush(); /* a later exit handler may crash or call _exit */
    um_host_restore(host);
}

void um_session_end_before_cuda(void) {
    atexit(at_exit);
}

void um_session_finish(void) {
    enum state before = STARTED;
    if (state != STARTED || !is_ours() || !atomic_compare_exchange_strong(&state, &before, OVER))
        return;
    const struct um_host_state host = um_host_save();
    quiesce();
    um_modules_refresh();
    um_recording_switch_off();
    const char *const folder = um_writer_finish();
    if (folder && um_identity()->job.rank <= 0 && !um_options.quiet)
        um_warn("recorded; see the report with: um-report %s", folder);
    um_host_restore(host);
}
