#include "lib/check/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STEPS_PER_SECOND = 200 };

static void await(struct um_child *child, pid_t process, int seconds) {
    int status = 0;
    for (int step = 0; waitpid(process, &status, WNOHANG) == 0; step++) {
        if (step == seconds * STEPS_PER_SECOND) {
            /* We do not wait for it, as a process stuck in the driver may never die. */
            kill(process, SIGKILL);
            snprintf(child->failure, sizeof child->failure, "did not finish within %d s", seconds);
            return;
        }
        usleep(1000000 / STEPS_PER_SECOND);
    }
    if (WIFSIGNALED(status))
        snprintf(child->failure, sizeof child->failure, "crashed (%s)",
                 strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        snprintf(child->failure, sizeof child->failure, "exited with status %d",
                 WEXITSTATUS(status));
}

static pid_t start(void (*probe)(void *), void *state, int output) {
    signal(SIGCHLD, SIG_DFL);
    fflush(NULL);
    const pid_t process = fork();
    if (process != 0)
        return process;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    probe(state);
    exit(EXIT_SUCCESS);
}

bool um_child_run(struct um_child *child, void (*probe)(void *state), void *state, size_t size,
                  int seconds) {
    child->failure[0] = '\0';
    const int output = memfd_create("umprof-check", MFD_CLOEXEC);
    void *shared = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const pid_t process = output >= 0 && shared != MAP_FAILED
                              ? start(probe, memcpy(shared, state, size), output)
                              : -1;
    if (process < 0) {
        snprintf(child->failure, sizeof child->failure, "could not start (%s)", strerror(errno));
    } else {
        await(child, process, seconds);
        memcpy(state, shared, size);
    }
    const ssize_t length = pread(output, child->output, sizeof child->output - 1, 0);
    child->output[length > 0 ? length : 0] = '\0';
    close(output);
    if (shared != MAP_FAILED)
        munmap(shared, size);
    return child->failure[0] == '\0';
}
