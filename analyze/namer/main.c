/* um-names, which um-record starts for each log with the collector's connection as its input. */
#include "analyze/namer/name_log.h"
#include "lib/format/naming.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool await_last_request(struct um_naming_request *last) {
    if (!um_naming_receive(STDIN_FILENO, last))
        return false;
    for (struct um_naming_request next; um_naming_receive(STDIN_FILENO, &next); *last = next) {
        for (size_t i = 0; i < UM_NAMING_FILE_COUNT; i++)
            close(last->files[i]);
    }
    return true;
}

int main(void) {
    struct um_naming_request request;
    if (!await_last_request(&request)) {
        fputs("um-names: only um-record starts this program.\n", stderr);
        return EXIT_BAD_INPUT;
    }
    dup2(request.files[UM_NAMING_STDERR], STDERR_FILENO);
    char log_link[32];
    char program[32];
    snprintf(log_link, sizeof log_link, "/proc/self/fd/%d", request.files[UM_NAMING_LOG]);
    snprintf(program, sizeof program, "/proc/self/fd/%d", request.files[UM_NAMING_PROGRAM]);
    char *const path = realpath(log_link, NULL);
    struct extension log;
    if (path && extension_init(&log, request.files[UM_NAMING_LOG])) {
        struct failure failure;
        /* For a log that could not be ended, the collector has already warned. */
        if (!name_log(&log, path, program, request.max_size, &failure) && log.has_end)
            fprintf(stderr, "umprof: cannot add names to %s: %s. Its report needs the binaries.\n",
                    path, failure.text);
        extension_finish(&log);
    }
    free(path);
    return EXIT_SUCCESS;
}
