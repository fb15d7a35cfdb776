#include "lib/session/ending.h"

#include "lib/base/clock.h"
#include "lib/base/paths.h"
#include "lib/record/thread.h"
#include "lib/record/writer.h"
#include "lib/session/identity.h"
#include "lib/session/mpi_state.h"
#include "lib/session/timer.h"
#include "lib/stacks/interruption.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STUCK_TEXT                                                                                 \
    "The last records are missing, as CUPTI or a sampler did not hand them over at exit. That "    \
    "happens when a signal handler exits in the middle of a CUDA call or malloc; let the handler " \
    "set a flag, and exit from the program's own loop."

enum { STATUS_UNKNOWN = -1, SECOND_CALLER_WAIT_MS = 2000 };

typedef void exit_function(int status);

/* These hold a pid instead of a flag, because a child of vfork or a raw clone runs no fork handler
 * that could clear them. */
static _Atomic pid_t armed_in, ending_in, ended_in;

static atomic_int exit_status = STATUS_UNKNOWN;
static atomic_bool awaits_status, has_unloaded;
static exit_function *next_exit, *next_quick_exit;

/* Starting the timer thread allocates, which would hang in a signal handler that interrupted
 * malloc. We give up then. Little is lost, since a process without that thread has not used
 * CUDA. */
static bool finish_sources(void) {
    if (!um_timer_has_started() && um_is_interrupting_allocator())
        return false;
    um_timer_start();
    return um_timer_finish_sources();
}

static void end_log(int status, bool is_stuck) {
    static struct um_event last_words[3];
    size_t count = 0;
    if (is_stuck) {
        um_warn(STUCK_TEXT);
        last_words[count++] =
            *UM_EVENT(um_now(), NOTE, note, um_text_of(UM_NOTE_TRUNCATED), um_text_of(STUCK_TEXT));
    }
    if (status != STATUS_UNKNOWN)
        last_words[count++] = *UM_EVENT(um_now(), EXIT, exit, (uint32_t)status);
    last_words[count].type = 0;
    um_recording_switch_off();
    const char *const folder = um_writer_finish(last_words);
    if (folder && um_identity()->job.rank <= 0 && !um_options.quiet) {
        static char word[PATH_MAX];
        um_quote_path(word, sizeof word, folder);
        um_warn("see the report with: um-report %s", word);
    }
}

static void end(int status) {
    um_tell_of_unfinalized_mpi();
    const pid_t self = getpid();
    if (armed_in != self)
        return;
    const struct um_host_state host = um_host_save();
    const bool has_finished = finish_sources();
    if (atomic_exchange(&ending_in, self) != self) {
        if (um_timer_has_started())
            end_log(status, !has_finished);
        ended_in = self;
    }
    for (int waited_ms = 0; ended_in != self && waited_ms < SECOND_CALLER_WAIT_MS; waited_ms++)
        usleep(1000);
    um_host_restore(host);
}

static void take_status(int status, void *unused) {
    (void)unused;
    exit_status = status & 0xff;
    if (has_unloaded)
        end(exit_status);
}

/* Runs after the program's destructors, so that their frees are recorded. If our exit handler was
 * registered from a library's constructor, it runs later still; take_status then ends the log. */
__attribute__((destructor)) static void on_unload(void) {
    has_unloaded = true;
    if (exit_status != STATUS_UNKNOWN || !awaits_status)
        end(exit_status);
}

void um_ending_arm(void) {
    if (!awaits_status)
        awaits_status = on_exit(take_status, NULL) == 0;
    armed_in = getpid();
}

static void before_cuda_ends(void) {
    if (armed_in != getpid())
        return;
    const struct um_host_state host = um_host_save();
    finish_sources();
    um_host_restore(host);
}

void um_ending_precede_cuda(void) {
    atexit(before_cuda_ends);
}

void um_ending_after_last_thread(void) {
    end(EXIT_SUCCESS);
}

/* Found now, as dlsym is safe neither in a signal handler nor after vfork. */
__attribute__((constructor)) static void find_next_exits(void) {
    next_exit = dlsym(RTLD_NEXT, "_exit");
    next_quick_exit = dlsym(RTLD_NEXT, "quick_exit");
    dlerror();
}

static _Noreturn void end_and_pass_on(exit_function *next, int status) {
    if (!um_is_helper_thread())
        end(status & 0xff);
    if (next)
        next(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

/* These skip the exit handlers, so they are hooked. Python's multiprocessing and MPI_Abort use
 * them. */
UM_EXPORT void _exit(int status) {
    end_and_pass_on(next_exit, status);
}

UM_EXPORT void _Exit(int status) {
    end_and_pass_on(next_exit, status);
}

UM_EXPORT void quick_exit(int status) {
    end_and_pass_on(next_quick_exit, status);
}
