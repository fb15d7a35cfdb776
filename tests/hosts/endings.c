/* Works, then ends as its argument says. Most ways never let the timer's first flush come. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { STATUS = 5, BLOCK_BYTES = 4096 /* too large for malloc's lock-free cache */ };

static void exit_now(int signal_number) {
    (void)signal_number;
    exit(STATUS); // NOLINT(bugprone-signal-handler): programs do this
}

static _Noreturn void annotate_until_signal(size_t block_bytes) {
    timer_t timer;
    signal(SIGTERM, exit_now);
    REQUIRE(timer_create(CLOCK_MONOTONIC,
                         &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGTERM},
                         &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, NULL);
    for (unsigned i = 0;; i++) {
        char name[32];
        snprintf(name, sizeof name, "step %u", i / 16);
        nvtxRangePushA(name);
        void *volatile block = block_bytes ? malloc(block_bytes) : NULL;
        free(block);
        nvtxRangePop();
    }
}

static void run_child(bool uses_vfork) {
    // NOLINTNEXTLINE(clang-analyzer-security.*,clang-analyzer-unix.Vfork)
    const pid_t child = uses_vfork ? vfork() : fork();
    if (child == 0)
        _exit(9);
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static void run_children(void) {
    run_child(false);
    run_child(true);
    host_work("after the children");
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    const char *const way = arguments[1];
    host_work("work");
    fflush(stdout);
    if (strcmp(way, "_exit") == 0)
        _exit(STATUS);
    if (strcmp(way, "_Exit") == 0)
        _Exit(STATUS + 256);
    if (strcmp(way, "quick_exit") == 0)
        quick_exit(STATUS);
    if (strcmp(way, "handler") == 0)
        annotate_until_signal(0);
    if (strcmp(way, "handler-in-malloc") == 0)
        annotate_until_signal(BLOCK_BYTES);
    if (strcmp(way, "children") == 0)
        run_children();
    return strcmp(way, "return") == 0 ? STATUS : 0;
}
