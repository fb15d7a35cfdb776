#include "analyze/input/files/nsys_export.h"

#include "analyze/base/buffer.h"
#include "analyze/base/scratch.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COMPLAINT_BYTES = 600 };

char *nsys_find(void) {
    struct buffer path = {0};
    for (const char *list = or_empty(getenv("PATH")); *list; list += *list == ':') {
        const size_t length = strcspn(list, ":");
        buffer_truncate(&path, 0);
        buffer_printf(&path, "%.*s/nsys", (int)length, list);
        struct stat status;
        if (length > 0 && access(path.data, X_OK) == 0 && stat(path.data, &status) == 0 &&
            S_ISREG(status.st_mode))
            return buffer_release(&path);
        list += length;
    }
    buffer_finish(&path);
    return NULL;
}

void nsys_explain_absence(const char *report, struct failure *why) {
    struct buffer quoted = {0};
    for (const char *c = report; *c; c++)
        buffer_append(&quoted, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    failure_set(why,
                "reading an Nsight Systems report takes nsys, which is not on PATH. Give --nsys "
                "FILE, or export it first: nsys export -t sqlite '%s'",
                buffer_string(&quoted));
    buffer_finish(&quoted);
}

static void read_complaint(int file, char text[COMPLAINT_BYTES]) {
    const off_t end = lseek(file, 0, SEEK_END);
    ssize_t size = pread(file, text, COMPLAINT_BYTES - 1, MAX(end - (COMPLAINT_BYTES - 1), 0));
    for (ssize_t i = 0; i < size; i++)
        text[i] = (char)(text[i] == '\n' || text[i] == '\r' ? ' ' : text[i]);
    while (size > 0 && (text[size - 1] == ' ' || text[size - 1] == '.'))
        size--;
    text[MAX(size, 0)] = '\0';
}

static bool run_export(const char *nsys, const char *report, const char *database,
                       struct failure *failure) {
    const int complaints = scratch_open();
    if (complaints < 0)
        return scratch_fail(failure, errno);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const char *const words[] = {nsys, "export", "-t", "sqlite", "-o", database, report, NULL};
    pid_t child;
    const int error = posix_spawnp(&child, nsys, &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    int status = 0;
    if (error == 0)
        waitpid(child, &status, 0);
    char complaint[COMPLAINT_BYTES];
    read_complaint(complaints, complaint);
    close(complaints);
    if (error != 0)
        return FAIL(failure, "cannot run %s: %s", nsys, strerror(error));
    return (status == 0 && access(database, R_OK) == 0) ||
           FAIL(failure, "nsys export failed%s%s. The report may be damaged, or newer than %s",
                *complaint ? ": " : "", complaint, nsys);
}

/* nsys converts a .qdrep into a .nsys-rep beside it. So it is given a copy, to leave the user's
 * folder alone. */
static char *path_for_nsys(const char *report, struct failure *failure) {
    const bool is_copied = has_suffix(report, ".qdrep");
    const int file = is_copied ? open(report, O_RDONLY | O_CLOEXEC) : -1;
    char *const path = file >= 0   ? copy_stream(file, file_name_of(report), failure)
                       : is_copied ? NULL
                                   : realpath(report, NULL);
    if (file >= 0)
        close(file);
    else if (!path)
        failure_set(failure, "%s", strerror(errno));
    return path;
}

char *nsys_export(const char *nsys, const char *report, struct failure *failure) {
    char *const input = path_for_nsys(report, failure);
    char *const folder = input ? scratch_folder(failure) : NULL;
    struct buffer exported = {0}, named = {0};
    buffer_printf(&exported, "%s/export.sqlite", or_empty(folder));
    buffer_printf(&named, "%s/%s", or_empty(folder), file_name_of(report));
    const bool is_fine = folder && run_export(nsys, input, exported.data, failure) &&
                         (rename(exported.data, named.data) == 0 || scratch_fail(failure, errno));
    buffer_finish(&exported);
    free(folder);
    free(input);
    if (!is_fine)
        buffer_finish(&named);
    return is_fine ? buffer_release(&named) : NULL;
}
