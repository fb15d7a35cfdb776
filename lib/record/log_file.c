#include "lib/record/log_file.h"

#include "lib/base/paths.h"
#include "lib/base/warn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OPEN_FLAGS = O_RDWR | O_APPEND | O_CLOEXEC, NAME_TRIES = 1000, COPY_BYTES = 1 << 20 };

/* A process that calls exec keeps its pid, and containers repeat pids. */
static bool create(struct um_log_file *file, const char *folder, const char *stem) {
    for (unsigned attempt = 1; attempt <= NAME_TRIES; attempt++) {
        free(file->path);
        file->path = attempt == 1 ? um_format("%s/%s.umlog", folder, stem)
                                  : um_format("%s/%s.%u.umlog", folder, stem, attempt);
        const int number = file->path ? open(file->path, OPEN_FLAGS | O_CREAT | O_EXCL, 0666) : -1;
        if (number >= 0 || errno != EEXIST) {
            file->descriptor = um_descriptor_adopt(number);
            return number >= 0;
        }
    }
    return false;
}

bool um_log_file_init(struct um_log_file *file, const char *folder, const char *stem) {
    file->descriptor.number = -1;
    if (um_make_folders(folder) && create(file, folder, stem))
        return true;
    um_warn("cannot write a log in %s: %m. Choose another folder with -o or UMPROF_OUTPUT.",
            folder);
    um_log_file_finish(file);
    return false;
}

void um_log_file_finish(struct um_log_file *file) {
    um_descriptor_close(&file->descriptor);
    free(file->path);
    file->path = NULL;
}

/* Only where the kernel refused the writer a table of its own can the host take our descriptor. */
static bool ensure_open(struct um_log_file *file) {
    if (!um_descriptor_is_intact(&file->descriptor))
        file->descriptor = um_descriptor_adopt(open(file->path, OPEN_FLAGS));
    return file->descriptor.number >= 0;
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
    if (size > 0)
        um_warn("cannot write %s: %m. Recording stops here; the program goes on.", file->path);
    return size == 0;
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
    if (um_log_file_init(&target, folder, stem)) {
        has_moved = rename(file->path, target.path) == 0;
        if (!has_moved) {
            has_moved = copy(file, &target);
            unlink(has_moved ? file->path : target.path);
        }
        um_log_file_finish(&target);
    }
    if (!has_moved)
        um_warn("the log stays at %s.", file->path);
    return has_moved;
}
