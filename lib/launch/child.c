#include "lib/launch/child.h"

#include "lib/launch/arguments.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_BY_SIGNAL = 128 };

void um_close_descriptors_but(int kept) {
    DIR *const listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const int number = (int)strtol(entry->d_name, NULL, 10);
        if (number > STDERR_FILENO && number != kept && number != dirfd(listing))
            close(number);
    }
    closedir(listing);
}

/* Those of job control keep their effect, so that a shell sees the job stop. */
static sigset_t awaited_signals(void) {
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigdelset(&set, SIGTTIN);
    sigdelset(&set, SIGTTOU);
    return set;
}

int um_run_child(int (*become)(const void *context), const void *context, int kept) {
    const sigset_t awaited = awaited_signals();
    sigset_t usual;
    sigprocmask(SIG_BLOCK, &awaited, &usual);
    const sighandler_t on_child = signal(SIGCHLD, SIG_DFL); /* ignored, it would leave no status */
    const pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, &usual, NULL);
        _exit(become(context));
    }
    if (child < 0) {
        um_complain("cannot start a process: %m");
        exit(UM_EXIT_USAGE);
    }
    um_close_descriptors_but(kept);
    int status = 0;
    for (siginfo_t sent; waitpid(child, &status, WNOHANG) == 0;) {
        /* A terminal signals the whole group, so the child has those already. */
        if (sigwaitinfo(&awaited, &sent) > 0 && sent.si_signo != SIGCHLD &&
            sent.si_code != SI_KERNEL)
            kill(child, sent.si_signo);
    }
    while (sigtimedwait(&awaited, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &usual, NULL);
    return status;
}

_Noreturn void um_end_like(int wait_status) {
    if (WIFEXITED(wait_status))
        exit(WEXITSTATUS(wait_status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* ours would replace the program's */
    signal(WTERMSIG(wait_status), SIG_DFL);
    raise(WTERMSIG(wait_status));
    exit(EXIT_BY_SIGNAL + WTERMSIG(wait_status));
}
