#include "analyze/input/files/input_search.h"

#include "analyze/base/buffer.h"
#include "analyze/base/interner.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/journals.h"
#include "analyze/input/files/unpack.h"
#include "analyze/input/import/import.h"
#include "lib/format/log_head.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NESTING_MAX = 4 };

static const char no_log_help[] =
    "A run leaves no log if the program never initialised CUDA, if the launcher or a container "
    "dropped the environment (put um-record right before the program: srun um-record ./app), if "
    "the folder is local to another node, or if it was not writable (see the job's stderr)";

struct search {
    struct input_list *list;
    struct interner folders; /* those seen, so that links that loop are followed once */
    uint64_t bytes_left;     /* to which the outermost archive may still expand */
    bool has_repeat;         /* an archive that an earlier path led to */
    size_t foreign_count;
    struct failure first_foreign;
};

struct place {
    const char *path, *name;
    bool is_found, is_copy;
    unsigned nesting;   /* in archives */
    const char *packed; /* the compressed file that this is the content of, or NULL */
};

/* Whether it matters that a file cannot be read depends on the kind of input that it may hold. */
static void add_trouble(struct search *search, const char *name, const char *why,
                        enum input_kind kind) {
    if (kind != INPUT_FOREIGN)
        input_list_add_unread(search->list, name, why, kind);
    if (kind >= INPUT_PACKED && search->foreign_count++ == 0)
        failure_set(&search->first_foreign, "%s: %s", name, why);
}

static void add_foreign(struct search *search, const char *name, const char *why) {
    add_trouble(search, name, why, input_kind_by_name(name));
}

static struct file_identity identity_of(const struct stat *status) {
    return (struct file_identity){status->st_dev, status->st_ino};
}

static void search_place(struct search *search, struct place place);

static void search_member(struct search *search, struct place archive,
                          const struct member *member) {
    struct buffer name = {0};
    buffer_add(&name, archive.name);
    if (member->name)
        buffer_printf(&name, "/%s", member->name);
    if (member->path)
        search_place(search,
                     (struct place){member->path, name.data, archive.is_found || member->name, true,
                                    archive.nesting + 1, member->name ? NULL : archive.path});
    else
        add_foreign(search, name.data, member->why);
    buffer_finish(&name);
}

static bool is_unpacked_already(const struct input_list *list, struct file_identity identity) {
    for (size_t i = 0; i < list->archives.count; i++) {
        if (is_same_file(list->archives.items[i], identity))
            return true;
    }
    return false;
}

static void search_archive(struct search *search, struct place place, const struct stat *status) {
    struct input_list *const list = search->list;
    if (place.nesting == NESTING_MAX) {
        input_list_add_unread(list, place.name,
                              "archives are nested too deeply; unpack it yourself", INPUT_LOG);
        return;
    }
    if (place.nesting == 0)
        search->bytes_left = expansion_limit((uint64_t)status->st_size);
    struct members members;
    struct failure why;
    const bool is_whole = unpack(&members, place.path, &search->bytes_left, &why);
    const size_t before = list->files.count, unread_before = list->unread.count;
    for (size_t i = 0; i < members.all.count; i++)
        search_member(search, place, &members.all.items[i]);
    /* Assume that the rest of a damaged archive holds the same kind of input as the part that was
     * read. */
    enum input_kind kind = place.is_found ? input_kind_by_name(place.name) : INPUT_LOG;
    kind = MIN(kind, members.cut_kind);
    for (size_t i = before; i < list->files.count; i++)
        kind = MIN(kind, list->files.items[i].kind);
    for (size_t i = unread_before; i < list->unread.count; i++)
        kind = MIN(kind, list->unread.items[i].kind);
    if (!is_whole)
        add_trouble(search, place.name, why.text, kind);
    if (list->files.count > before)
        VECTOR_PUSH(&list->archives, identity_of(status));
    members_finish(&members);
}

static void add_file(struct search *search, struct place place, const struct stat *status,
                     enum input_kind kind) {
    struct input_file file = {copy_string(place.path),
                              copy_string(place.name),
                              kind,
                              place.is_found,
                              place.is_copy,
                              (uint64_t)status->st_size,
                              status->st_mtime,
                              .identity = identity_of(status)};
    if (kind == INPUT_DATABASE)
        fetch_journals(&file, place.packed ? place.packed : place.path);
    /* A database that seems foreign may have all its tables in a journal that could not be read. */
    const bool may_hide_trace = file.doubt && input_kind_by_name(place.name) == INPUT_DATABASE;
    if (kind == INPUT_DATABASE && place.is_found && !may_hide_trace &&
        import_is_foreign(file.path)) {
        add_trouble(search, place.name, IMPORT_FOREIGN_TEXT, INPUT_FOREIGN);
        input_drop(&file);
        return;
    }
    VECTOR_PUSH(&search->list->files, file);
}

static void search_file(struct search *search, struct place place, const struct stat *status) {
    struct failure why;
    enum input_kind kind = input_kind_of_file(place.path, &why);
    /* A file with a log's name is read as a log, so that its damage gets a note. */
    if (kind == INPUT_FOREIGN && place.is_found && has_suffix(place.path, UM_LOG_SUFFIX))
        kind = INPUT_LOG;
    if (kind == INPUT_FOREIGN)
        add_foreign(search, place.name, why.text);
    else if (kind != INPUT_PACKED)
        add_file(search, place, status, kind);
    else if (is_unpacked_already(search->list, identity_of(status)))
        search->has_repeat = true;
    else
        search_archive(search, place, status);
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void search_folder(struct search *search, const char *path, const struct stat *status) {
    const struct file_identity identity = identity_of(status);
    if (interner_find(&search->folders, &identity))
        return;
    interner_add(&search->folders, &identity);
    struct dirent **entries = NULL;
    const int count = scandir(path, &entries, is_visible, alphasort);
    if (count < 0 && strcmp(file_name_of(path), "lost+found") != 0)
        input_list_add_unread(search->list, path, strerror(errno), INPUT_LOG);
    struct buffer child = {0};
    for (int i = 0; i < count; i++) {
        buffer_truncate(&child, 0);
        buffer_printf(&child, "%s%s%s", path, has_suffix(path, "/") ? "" : "/", entries[i]->d_name);
        search_place(search, (struct place){child.data, child.data, .is_found = true});
        free(entries[i]);
    }
    free(entries);
    buffer_finish(&child);
}

/* Logs are read by seeking, so a stream is copied first. */
static void search_stream(struct search *search, int file, const char *name) {
    struct failure why;
    failure_set(&why, "%s",
                file < 0 ? strerror(errno) : "it is a terminal; pipe a file in, or name one");
    char *const copy = file < 0 || isatty(file) ? NULL : copy_stream(file, "stdin", &why);
    if (copy)
        search_place(search, (struct place){copy, name, .is_copy = true});
    else
        input_list_add_unread(search->list, name, why.text, INPUT_LOG);
    free(copy);
}

static bool is_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static void search_place(struct search *search, struct place place) {
    struct stat status;
    if (stat(place.path, &status) != 0) {
        const int error = errno;
        add_foreign(search, place.name,
                    error == ELOOP ? "it is a link that leads back to itself"
                    : error == ENOENT && is_link(place.path)
                        ? "it is a link to a file that is missing"
                        : strerror(error));
    } else if (S_ISDIR(status.st_mode)) {
        search_folder(search, place.path, &status);
    } else if (S_ISREG(status.st_mode)) {
        search_file(search, place, &status);
    } else if (place.is_found || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))) {
        add_foreign(search, place.name, "not a regular file, nor a pipe that was named");
    } else {
        const int file = open(place.path, O_RDONLY | O_CLOEXEC);
        search_stream(search, file, place.name);
        if (file >= 0)
            close(file);
    }
}

static bool explain_nothing(const struct search *search, const char *path, size_t unread_before,
                            struct failure *failure) {
    const struct input_list *const list = search->list;
    struct stat status;
    const bool exists = lstat(path, &status) == 0 || errno != ENOENT || strcmp(path, "-") == 0;
    if (!exists && !strchr(file_name_of(path), '.'))
        return FAIL(failure, "%s: %s. %s", path, strerror(ENOENT), no_log_help);
    if (list->unread.count > unread_before)
        return FAIL(failure, "%s: %s", list->unread.items[unread_before].name,
                    list->unread.items[unread_before].why);
    const bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    if (search->foreign_count == 0)
        return is_folder ? FAIL(failure, "%s: no log in this folder. %s", path, no_log_help)
                         : FAIL(failure, "%s: the archive holds no file", path);
    if (search->foreign_count == 1 && !is_folder)
        return FAIL(failure, "%s", search->first_foreign.text);
    return FAIL(failure, "%s: no log, trace or summary among its %zu file%s. %s", path,
                search->foreign_count, search->foreign_count > 1 ? "s" : "",
                search->first_foreign.text);
}

bool search_path(struct input_list *list, const char *path, struct failure *failure) {
    struct search search = {list, .folders.key_size = sizeof(struct file_identity)};
    const size_t before = list->files.count, unread_before = list->unread.count;
    if (strcmp(path, "-") == 0)
        search_stream(&search, STDIN_FILENO, "standard input");
    else
        search_place(&search, (struct place){path, .name = path});
    interner_finish(&search.folders);
    return list->files.count > before || search.has_repeat ||
           explain_nothing(&search, path, unread_before, failure);
}
