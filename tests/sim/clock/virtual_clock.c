/* Preloaded, this replaces CLOCK_REALTIME with a time that only the simulated driver moves.
 * cuptiGetTimestamp alone would not do: a tool also stamps events before and after CUPTI runs. */
#include "tests/sim/clock/virtual_clock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const uint64_t ns_per_second = 1000000000;

/* The start of 2026, in every process, so that the ranks of a job start together. */
_Atomic uint64_t sim_virtual_time = UINT64_C(1767225600000000000);

static uint64_t nanoseconds_of(const struct timespec *time) {
    return (uint64_t)time->tv_sec * ns_per_second + (uint64_t)time->tv_nsec;
}

static struct timespec timespec_of(uint64_t ns) {
    return (struct timespec){(time_t)(ns / ns_per_second), (long)(ns % ns_per_second)};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
int clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_REALTIME)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = timespec_of(sim_virtual_time);
    return 0;
}

/* The kernel judges a deadline by the real clock, so a wait must be moved there. */
static struct timespec on_real_clock(const struct timespec *deadline) {
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
    return timespec_of(nanoseconds_of(&now) + nanoseconds_of(deadline) - sim_virtual_time);
}

/* Looks only once, since the loader's lock may be held by the thread that is waited for. */
static void *find_next(void *_Atomic *found, const char *name) {
    if (!*found)
        *found = dlsym(RTLD_NEXT, name);
    return *found;
}

#define NEXT(found, function) ((__typeof__(&(function)))find_next(found, #function))

int sem_timedwait(sem_t *semaphore, const struct timespec *deadline) {
    static void *_Atomic next;
    const struct timespec moved = on_real_clock(deadline);
    return NEXT(&next, sem_timedwait)(semaphore, &moved);
}

int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *deadline) {
    static void *_Atomic next;
    const struct timespec moved = on_real_clock(deadline);
    return NEXT(&next, pthread_timedjoin_np)(thread, result, &moved);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
