#include "lib/base/helper.h"

#include "lib/base/clock.h"
#include "lib/base/shield.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_uint helper_count;
atomic_uint um_helper_progress;

static void *run_helper(void *argument) {
    struct um_helper *const helper = argument;
    um_shield_begin_helper();
    prctl(PR_SET_NAME, helper->name);
    helper->run(helper);
    um_shield_end_helper();
    helper_count--;
    return NULL;
}

bool um_helper_start(struct um_helper *helper, const char *name, void (*run)(struct um_helper *)) {
    helper->run = run;
    helper->name = name;
    helper->should_stop = false;
    sem_init(&helper->bell, 0, 0);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    helper_count++;
    const bool has_started = pthread_create(&helper->thread, NULL, run_helper, helper) == 0;
    helper_count -= !has_started;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    helper->is_running = has_started;
    return has_started;
}

/* On CLOCK_REALTIME, as the waits that take another clock are missing from older glibc. */
static struct timespec deadline_in(unsigned milliseconds) {
    const uint64_t time = um_clock_read(CLOCK_REALTIME) + (uint64_t)milliseconds * UM_NS_PER_MS;
    return (struct timespec){(time_t)(time / UM_NS_PER_S), (long)(time % UM_NS_PER_S)};
}

bool um_semaphore_wait(sem_t *semaphore, unsigned milliseconds) {
    const struct timespec deadline = deadline_in(milliseconds);
    while (sem_timedwait(semaphore, &deadline) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

bool um_helper_sleep(struct um_helper *helper, unsigned milliseconds) {
    if (!helper->should_stop && um_semaphore_wait(&helper->bell, milliseconds)) {
        while (sem_trywait(&helper->bell) == 0)
            continue;
    }
    return !helper->should_stop;
}

void um_helper_wake(struct um_helper *helper) {
    if (helper->is_running)
        sem_post(&helper->bell);
}

bool um_helper_stop(struct um_helper *helper, unsigned milliseconds) {
    if (!helper->is_running)
        return true;
    helper->should_stop = true;
    if (pthread_equal(helper->thread, pthread_self()))
        return true;
    sem_post(&helper->bell);
    const struct timespec deadline = deadline_in(milliseconds);
    if (pthread_timedjoin_np(helper->thread, NULL, &deadline) != 0)
        return false;
    helper->is_running = false;
    return true;
}

/* This opens no file, since the host may count on getting the lowest free descriptor. The link
 * count of /proc/self/task gives the number of threads instead. */
bool um_only_helpers_remain(void) {
    enum { FOLDER_LINKS = 2, MAIN_THREAD = 1 };
    char target[1];
    struct stat tasks;
    const bool has_main_ended =
        readlink("/proc/self/exe", target, sizeof target) < 0 && errno == ENOENT;
    return has_main_ended && stat("/proc/self/task", &tasks) == 0 &&
           tasks.st_nlink == FOLDER_LINKS + MAIN_THREAD + helper_count;
}

void um_helpers_forget(void) {
    helper_count = 0;
}
