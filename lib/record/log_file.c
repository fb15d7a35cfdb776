#include "lib/record/log_file.h"

#include "lib/base/paths.h"
#include "lib/base/warn.h"
#include "lib/format/log_head.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC, NAME_TRIES = 1000, COPY_BYTES = 1 << 20 };

/* Numbers the name if it is taken: a process that calls exec keeps its pid, and containers repeat
 * pids. */
static bool create(struct um_log_file *file, const char *folder, const char *stem,
                   const char *suffix) {
    for (unsigned attempt = 1; attempt <= NAME_TRIES; attempt++) {
        free(file->path);
        file->path = attempt == 1 ? um_format("%s/%s%s", folder, stem, suffix)
                                  : um_format("%s/%s.%u%s", folder, stem, attempt, suffix);
        const int number = file->path ? open(file->path, OPEN_FLAGS | O_CREAT | O_EXCL, 0666) : -1;
        if (number >= 0 || errno != EEXIST) {
            file->descriptor = um_descriptor_adopt(number);
            return number >= 0;
        }
    }
    return false;
}

bool um_log_file_init(struct um_log_file *file, const char *folder, const char *stem,
                      const char *suffix) {
    file->descriptor.number = -1;
    file->suffix = suffix;
    if (um_make_folders(folder) && create(file, folder, stem, suffix))
        return true;
    const int error = errno;
    um_log_file_finish(file);
    errno = error;
    return false;
}

void um_log_file_finish(struct um_log_file *file) {
    um_descriptor_close(&file->descriptor);
    free(file->path);
    file->path = NULL;
}

/* Reopens the log if the host has closed or reused its descriptor. That can happen only where the
 * kernel refused the writer a descriptor table of its own. */
static bool ensure_open(struct um_log_file *file) {
    if (!um_descriptor_is_intact(&file->descriptor))
        file->descriptor = um_descriptor_adopt(open(file->path, OPEN_FLAGS));
    return file->descriptor.number >= 0;
}

static void name_after_failure(struct um_log_file *file, int error) {
    if (strcmp(file->suffix, UM_LOG_SUFFIX) != 0)
        return;
    const char *const suffix =
        error == ENOSPC || error == EDQUOT ? UM_DISK_FULL_SUFFIX : UM_WRITE_FAILED_SUFFIX;
    char *path =
        um_format("%.*s%s", (int)(strlen(file->path) - strlen(UM_LOG_SUFFIX)), file->path, suffix);
    if (path && access(path, F_OK) != 0 && rename(file->path, path) == 0) {
        char *const old = file->path;
        file->path = path;
        path = old;
        file->suffix = suffix;
    }
    free(path);
}

bool um_log_file_append(void *context, const uint8_t *bytes, size_t size) {
    struct um_log_file *const file = context;
    while (size > 0 && ensure_open(file)) {
        const ssize_t written = write(file->descriptor.number, bytes, size);
        if (written < 0 && (errno == EINTR || errno == EBADF))
            continue;
        if (written <= 0)
            break;
        bytes += written;
        size -= (size_t)written;
        file->size += (uint64_t)written;
        file->progress++;
    }
    if (size == 0)
        return true;
    const int error = errno;
    name_after_failure(file, error);
    errno = error;
    um_warn("cannot write %s: %m. Recording stops here; the program goes on.", file->path);
    return false;
}

static bool copy(struct um_log_file *from, struct um_log_file *to) {
    uint8_t *const buffer = malloc(COPY_BYTES);
    while (buffer && to->size < from->size && ensure_open(from)) {
        const ssize_t size = pread(from->descriptor.number, buffer, COPY_BYTES, (off_t)to->size);
        if (size <= 0 || !um_log_file_append(to, buffer, (size_t)size))
            break;
        from->progress++;
    }
    free(buffer);
    return to->size == from->size;
}

bool um_log_file_move(struct um_log_file *file, const char *folder, const char *stem) {
    struct um_log_file target = {0};
    bool has_moved = false;
    if (um_log_file_init(&target, folder, stem, file->suffix)) {
        has_moved = rename(file->path, target.path) == 0;
        if (!has_moved) {
            has_moved = copy(file, &target);
            unlink(has_moved ? file->path : target.path);
        }
        if (has_moved) {
            char *const old = file->path;
            file->path = target.path;
            target.path = old;
        }
        um_log_file_finish(&target);
    } else {
        um_warn(UM_NO_OUTPUT_FOLDER_TEXT, folder);
    }
    if (!has_moved)
        um_warn("the log stays at %s.", file->path);
    return has_moved;
}
