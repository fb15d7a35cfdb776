#include "lib/launch/companion.h"

#include "lib/format/naming.h"
#include "lib/launch/arguments.h"
#include "lib/launch/child.h"
#include "lib/launch/runs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum { BEAT_MS = 1000, LISTENER = STDIN_FILENO };

static int listen_for_logs(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    char name[64];
    snprintf(name, sizeof name, "umprof-%d-%lx.%lx", getpid(), now.tv_sec, now.tv_nsec);
    const struct sockaddr_un address = um_naming_address(name);
    const int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 && setenv(UM_NAMER_VARIABLE, name, true) == 0)
        return listener;
    close(listener);
    return -1;
}

/* Leaves the listener as standard input and the lifeline as standard output. */
static void detach(const struct um_companion *companion, int listener) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    signal(SIGCHLD, SIG_IGN);
    setsid();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    unsetenv("LD_PRELOAD");
    const int nothing = open("/dev/null", O_RDWR);
    int kept[] = {listener, companion->lifeline >= 0 ? companion->lifeline : nothing,
                  companion->program ? STDERR_FILENO : nothing};
    for (int i = 0; i <= STDERR_FILENO; i++)
        kept[i] = fcntl(kept[i], F_DUPFD, STDERR_FILENO + 1);
    for (int i = 0; i <= STDERR_FILENO; i++)
        dup2(kept[i], i);
    um_close_descriptors_but(-1);
}

static void release_standard_error(void) {
    const int nothing = open("/dev/null", O_WRONLY);
    if (nothing != STDERR_FILENO) {
        dup2(nothing, STDERR_FILENO);
        close(nothing);
    }
}

/* Returns whether a log has begun. */
static bool start_namers(const char *namer) {
    bool has_log = false;
    for (int connection; (connection = accept4(LISTENER, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        if (um_naming_is_same_user(connection)) {
            has_log = true;
            release_standard_error();
            if (fork() == 0) {
                dup2(connection, STDIN_FILENO);
                execl(namer, namer, NULL);
                _exit(EXIT_FAILURE);
            }
        }
        close(connection);
    }
    return has_log;
}

/* Before Linux 5.3 there is no pidfd, and the program's end is seen at the next beat. */
static _Noreturn void accompany(const struct um_companion *companion, pid_t program) {
    struct pollfd events[] = {{.fd = (int)syscall(SYS_pidfd_open, program, 0), .events = POLLIN},
                              {.fd = LISTENER, .events = POLLIN}};
    const int heartbeat = companion->heartbeat
                              ? open(companion->heartbeat, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
                              : -1;
    bool has_log = false;
    for (bool is_running = true; is_running;) {
        is_running = kill(program, 0) == 0 && poll(events, 2, BEAT_MS) >= 0 && !events[0].revents;
        has_log |= start_namers(companion->namer);
        if (heartbeat >= 0)
            futimens(heartbeat, NULL);
    }
    if (heartbeat >= 0) {
        close(heartbeat);
        unlink(companion->heartbeat);
    }
    /* A launcher's ranks on other nodes never reach us, so the folder has the last word. */
    if (!has_log && companion->program)
        um_tell_of_missing_log(companion->folder, companion->run, companion->program);
    _exit(EXIT_SUCCESS);
}

static bool adopts_orphans(void) {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper || getpid() == 1;
}

/* A child that is cloned with no exit signal leaves no SIGCHLD pending, and a plain wait() does not
 * see it. It passes the work to an orphan, unless that would come back to us as an ordinary child,
 * as it does to the first process of a container. */
void um_companion_start(const struct um_companion *companion) {
    const pid_t program = getpid();
    const bool stays_child = adopts_orphans();
    const int listener = access(companion->namer, X_OK) == 0 ? listen_for_logs() : -1;
    const pid_t child = listener < 0 ? -1 : (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        detach(companion, listener);
        if (stays_child || fork() == 0)
            accompany(companion, program);
        _exit(EXIT_SUCCESS);
    }
    if (child < 0)
        um_complain("cannot start %s: %m. Reports will need the program's binaries.",
                    companion->namer);
    else if (!stays_child)
        waitpid(child, NULL, __WCLONE);
    close(listener);
}

void um_companion_excuse_log(void) {
    const char *const name = getenv(UM_NAMER_VARIABLE);
    if (name) {
        const struct sockaddr_un address = um_naming_address(name);
        um_naming_decline(&address);
    }
}
