#include "lib/base/warn.h"

#include "lib/base/descriptor.h"
#include "lib/base/host.h"
#include "lib/base/one_line.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { WARNINGS_MAX = 32, WARNING_BYTES = 1024 };

static struct um_descriptor standard_error = {.number = -1};
static const char *_Atomic warned_formats[WARNINGS_MAX];

void um_warn_init(void) {
    standard_error = um_descriptor_identify(STDERR_FILENO);
}

bool um_can_warn(void) {
    return um_descriptor_is_intact(&standard_error);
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
    if (is_first_use(format) && um_can_warn()) {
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
