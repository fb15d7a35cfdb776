#include "analyze/input/input_file.h"

#include "analyze/base/buffer.h"
#include "analyze/base/strings.h"
#include "lib/format/block.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_SIZE = 64, FOLDER_DEPTH_MAX = 8 };

static const char no_log_help[] =
    "A run leaves no log if the program never initialised CUDA, if the launcher or a container "
    "dropped the environment (put um-record right before the program: srun um-record ./app), if "
    "the folder is local to another node, or if it was not writable (see the job's stderr)";

static bool begins_with(const char *head, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(head, magic, strlen(magic)) == 0;
}

static bool refuse_nsys_report(const char *path, struct failure *failure) {
    struct buffer quoted = {0};
    for (const char *c = path; *c; c++)
        buffer_append(&quoted, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    failure_set(failure,
                "%s: an Nsight Systems report must be exported first: nsys export -t sqlite '%s'",
                path, buffer_string(&quoted));
    buffer_finish(&quoted);
    return false;
}

static bool identify(const char *path, enum input_kind *kind, struct failure *failure) {
    char head[HEAD_SIZE];
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = file < 0 ? -1 : read(file, head, sizeof head);
    const int error = errno;
    if (file >= 0)
        close(file);
    if (got < 0)
        return FAIL(failure, "%s: %s", path, strerror(error));
    const size_t size = (size_t)got;
    if (size == 0)
        return FAIL(failure, "%s: the file is empty", path);

    if (memcmp(head, UM_LOG_MAGIC, MIN(size, UM_FILE_MAGIC_SIZE)) == 0)
        *kind = INPUT_LOG;
    else if (begins_with(head, size, SUMMARY_MAGIC))
        *kind = INPUT_SUMMARY;
    else if (begins_with(head, size, "SQLite format 3"))
        *kind = INPUT_DATABASE;
    else if (begins_with(head, size, "NVIDIA Tegra Profiler Report") ||
             has_suffix(path, ".nsys-rep") || has_suffix(path, ".qdrep"))
        return refuse_nsys_report(path, failure);
    else if (begins_with(head, size, "\x1f\x8b") || begins_with(head, size, "PK\x03\x04"))
        return FAIL(failure, "%s: this is a compressed archive; unpack it first", path);
    else
        return FAIL(failure, "%s: not a umprof log or summary, nor an nsys or nvprof database",
                    path);
    return true;
}

static void add_file(struct input_list *list, const char *path, const struct stat *status,
                     enum input_kind kind, bool is_from_folder) {
    VECTOR_PUSH(&list->files,
                (struct input_file){copy_string(path), kind, is_from_folder,
                                    (uint64_t)status->st_size, status->st_dev, status->st_ino});
}

static bool add_folder(struct input_list *list, const char *path, unsigned depth,
                       struct failure *failure) {
    DIR *const folder = opendir(path);
    if (!folder)
        return FAIL(failure, "%s: %s", path, strerror(errno));
    struct buffer child = {0};
    bool is_fine = true;
    for (const struct dirent *entry; is_fine && (entry = readdir(folder));) {
        buffer_truncate(&child, 0);
        buffer_printf(&child, "%s%s%s", path, has_suffix(path, "/") ? "" : "/", entry->d_name);
        struct stat status;
        if (entry->d_name[0] == '.' || stat(child.data, &status) != 0)
            continue;
        enum input_kind kind = INPUT_LOG;
        struct failure ignored;
        if (S_ISDIR(status.st_mode) && depth < FOLDER_DEPTH_MAX)
            is_fine = add_folder(list, child.data, depth + 1, failure);
        /* A file named as a log is kept even if it is not one, so that its loss is reported. */
        else if (S_ISREG(status.st_mode) &&
                 (identify(child.data, &kind, &ignored) ? kind == INPUT_LOG
                                                        : has_suffix(child.data, ".umlog")))
            add_file(list, child.data, &status, INPUT_LOG, true);
    }
    buffer_finish(&child);
    closedir(folder);
    return is_fine;
}

static bool add_path(struct input_list *list, const char *path, struct failure *failure) {
    struct stat status;
    if (stat(path, &status) != 0) {
        const bool may_be_run = errno == ENOENT && !strchr(file_name_of(path), '.');
        return FAIL(failure, "%s: %s%s%s", path, strerror(errno), may_be_run ? ". " : "",
                    may_be_run ? no_log_help : "");
    }
    if (S_ISDIR(status.st_mode)) {
        const size_t before = list->files.count;
        return add_folder(list, path, 0, failure) &&
               (list->files.count > before ||
                FAIL(failure, "%s: no log in this folder (name a database or summary itself). %s",
                     path, no_log_help));
    }
    if (!S_ISREG(status.st_mode))
        return FAIL(failure, "%s: not a regular file; um-report needs to seek in its input", path);
    enum input_kind kind = INPUT_LOG;
    if (!identify(path, &kind, failure))
        return false;
    add_file(list, path, &status, kind, false);
    return true;
}

static int compare_paths(const void *a, const void *b, void *context) {
    (void)context;
    return strcmp(((const struct input_file *)a)->path, ((const struct input_file *)b)->path);
}

static int compare_identities(const void *left, const void *right, void *context) {
    const struct input_file *const a = left;
    const struct input_file *const b = right;
    if (a->device != b->device)
        return COMPARE(a->device, b->device);
    return a->inode != b->inode ? COMPARE(a->inode, b->inode) : compare_paths(a, b, context);
}

static void drop_repeats(struct input_list *list) {
    VECTOR_SORT(&list->files, compare_identities, NULL);
    struct input_file *const files = list->files.items;
    size_t kept = 0;
    for (size_t i = 0; i < list->files.count; i++) {
        if (kept > 0 && files[i].device == files[kept - 1].device &&
            files[i].inode == files[kept - 1].inode)
            free(files[i].path);
        else
            files[kept++] = files[i];
    }
    list->files.count = kept;
    VECTOR_SORT(&list->files, compare_paths, NULL);
}

bool input_list_init(struct input_list *list, char *const *paths, size_t count,
                     struct failure *failure) {
    *list = (struct input_list){0};
    for (size_t i = 0; i < count; i++) {
        if (!add_path(list, paths[i], failure)) {
            input_list_finish(list);
            return false;
        }
    }
    drop_repeats(list);
    return true;
}

void input_list_finish(struct input_list *list) {
    for (size_t i = 0; i < list->files.count; i++)
        free(list->files.items[i].path);
    free(list->files.items);
    *list = (struct input_list){0};
}

bool input_list_has(const struct input_list *list, enum input_kind kind) {
    for (size_t i = 0; i < list->files.count; i++) {
        if (list->files.items[i].kind == kind)
            return true;
    }
    return false;
}
