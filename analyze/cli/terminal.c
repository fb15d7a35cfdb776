#include "analyze/cli/terminal.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { USUAL_WIDTH = 100, WIDTH_MIN = 40, WIDTH_MAX = 1000, BAR_WIDTH = 24 };
enum { QUIET_MS = 1000, REDRAW_MS = 100 };

static struct {
    pthread_mutex_t lock;
    bool is_enabled;
    bool is_drawn;
    int64_t next_ms;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_capable_terminal(int file) {
    return isatty(file) && strcmp(or_empty(getenv("TERM")), "dumb") != 0;
}

struct presentation presentation_for(FILE *out, size_t top) {
    struct winsize window;
    size_t width = out == stdout ? strtoul(or_empty(getenv("COLUMNS")), NULL, 10) : 0;
    if (width == 0 && ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        width = window.ws_col;
    const bool cuts_names = width > 0 || isatty(fileno(out));
    width = width == 0 ? USUAL_WIDTH : MIN(MAX(width, WIDTH_MIN), WIDTH_MAX);
    return (struct presentation){top, width,
                                 is_capable_terminal(fileno(out)) && !*or_empty(getenv("NO_COLOR")),
                                 cuts_names, .is_crowded = false};
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void progress_begin(void) {
    progress.is_enabled = is_capable_terminal(STDERR_FILENO);
    progress.next_ms = now_ms() + QUIET_MS;
}

void progress_update(double share_done) {
    if (!progress.is_enabled)
        return;
    pthread_mutex_lock(&progress.lock);
    if (now_ms() >= progress.next_ms) {
        const int filled = (int)(MIN(share_done, 1) * BAR_WIDTH);
        fprintf(stderr, "\rReading [%.*s%*s] %3.0f%%", filled, "########################",
                BAR_WIDTH - filled, "", 100 * MIN(share_done, 1));
        progress.is_drawn = true;
        progress.next_ms = now_ms() + REDRAW_MS;
    }
    pthread_mutex_unlock(&progress.lock);
}

void progress_end(void) {
    if (progress.is_drawn)
        fputs("\r\033[K", stderr);
    progress.is_drawn = false;
}

void complain(const char *text) {
    struct buffer line = {0};
    buffer_add_printable(&line, text);
    fprintf(stderr, "um-report: %s\n", buffer_string(&line));
    buffer_finish(&line);
}
