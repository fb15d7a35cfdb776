#include "lib/base/host.h"

#include "lib/base/clock.h"
#include "lib/base/one_line.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    DESCRIPTOR_CEILING = 1024, /* beyond this, the kernel's table would grow for our sake */
    WARNINGS_MAX = 16,
    WARNING_BYTES = 1024,
};

static _Thread_local bool is_helper;
static atomic_uint helper_count;
static struct um_descriptor standard_error = {.number = -1};
static const char *_Atomic warned_formats[WARNINGS_MAX];

static void *run_helper(void *argument) {
    struct um_helper *const helper = argument;
    is_helper = true;
    prctl(PR_SET_NAME, helper->name);
    helper->run(helper);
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

bool um_is_helper_thread(void) {
    return is_helper;
}

/* Opens nothing: even for a moment, that would take a descriptor that the host may count on. */
bool um_only_helpers_remain(void) {
    enum { FOLDER_LINKS = 2, MAIN_THREAD = 1 };
    char target[1];
    struct stat tasks;
    const bool has_main_ended =
        readlink("/proc/self/exe", target, sizeof target) < 0 && errno == ENOENT;
    return has_main_ended && stat("/proc/self/task", &tasks) == 0 &&
           tasks.st_nlink == FOLDER_LINKS + MAIN_THREAD + helper_count;
}

int um_descriptor_floor(void) {
    struct rlimit limit;
    const bool is_low =
        getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < DESCRIPTOR_CEILING;
    return (is_low ? (int)limit.rlim_cur : DESCRIPTOR_CEILING) * 3 / 4;
}

struct um_descriptor um_descriptor_identify(int number) {
    struct stat status;
    if (number < 0 || fstat(number, &status) != 0)
        return (struct um_descriptor){.number = -1};
    return (struct um_descriptor){number, status.st_dev, status.st_ino};
}

struct um_descriptor um_descriptor_adopt(int number) {
    const int moved = number < 0 ? -1 : fcntl(number, F_DUPFD_CLOEXEC, um_descriptor_floor());
    if (moved >= 0)
        close(number);
    return um_descriptor_identify(moved >= 0 ? moved : number);
}

bool um_descriptor_is_intact(const struct um_descriptor *descriptor) {
    const struct um_descriptor now = um_descriptor_identify(descriptor->number);
    return now.number >= 0 && now.device == descriptor->device && now.inode == descriptor->inode;
}

void um_descriptor_close(struct um_descriptor *descriptor) {
    if (um_descriptor_is_intact(descriptor))
        close(descriptor->number);
    descriptor->number = -1;
}

static bool is_first_use(const char *format) {
    for (size_t i = 0; i < WARNINGS_MAX; i++) {
        const char *earlier = NULL;
        if (atomic_compare_exchange_strong(&warned_formats[i], &earlier, format))
            return true;
        if (strcmp(earlier, format) == 0)
            return false;
    }
    return false;
}

/* A dead pipe or a file-size limit raises a signal, which the host must not get from us. */
static void write_without_signals(const char *line, size_t length) {
    sigset_t all, before, pending;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sigpending(&pending);
    if (write(STDERR_FILENO, line, length) < 0 && (errno == EPIPE || errno == EFBIG)) {
        const int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
        sigset_t raised;
        sigemptyset(&raised);
        sigaddset(&raised, number);
        if (!sigismember(&pending, number))
            sigtimedwait(&raised, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void um_warn(const char *format, ...) {
    const struct um_host_state host = um_host_save();
    if (is_first_use(format) && um_descriptor_is_intact(&standard_error)) {
        char line[WARNING_BYTES] = "umprof: ";
        size_t length = strlen(line);
        va_list arguments;
        va_start(arguments, format);
        um_format_line(line + length, sizeof line - length, '?', format, arguments);
        va_end(arguments);
        length = strlen(line);
        line[length++] = '\n';
        write_without_signals(line, length);
    }
    um_host_restore(host);
}

struct um_host_state um_host_save(void) {
    struct um_host_state state = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancellation);
    return state;
}

void um_host_restore(struct um_host_state state) {
    pthread_setcancelstate(state.cancellation, NULL);
    errno = state.error;
}

/* Not every allocator can be called this soon after a fork. */
void um_abandon(const void *state, size_t size) {
    __attribute__((used)) static void *words[512];
    static size_t count;
    const size_t needed = (size + sizeof *words - 1) / sizeof *words;
    if (count + needed <= sizeof words / sizeof *words) {
        memcpy(words + count, state, size);
        count += needed;
    }
}

/* If the host later puts a file of its own on descriptor 2, we keep out of it. */
void um_host_init(void) {
    standard_error = um_descriptor_identify(STDERR_FILENO);
}

void um_host_forget(void) {
    helper_count = 0;
}
