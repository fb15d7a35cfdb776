#include "analyze/input/files/journals.h"

#include "analyze/base/scratch.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* 0 where there is no such file. */
static uint64_t size_of(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

static bool move_to_scratch(struct input_file *database, struct failure *failure) {
    const int file = open(database->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(failure, "%s", strerror(errno));
    char *const copy = copy_stream(file, file_name_of(database->path), failure);
    close(file);
    if (!copy)
        return false;
    free(database->path);
    database->path = copy;
    database->is_copy = true;
    return true;
}

static bool unpack_beside(struct input_file *database, const char *packed, const char *suffix,
                          struct failure *failure) {
    struct members members;
    uint64_t bytes_left = expansion_limit(size_of(packed));
    bool is_fine = unpack(&members, packed, &bytes_left, failure) &&
                   ((members.all.count == 1 && members.all.items[0].path) ||
                    FAIL(failure, "it is an archive")) &&
                   (database->is_copy || move_to_scratch(database, failure));
    struct buffer beside = {0};
    buffer_printf(&beside, "%s%s", database->path, suffix);
    if (is_fine && rename(members.all.items[0].path, beside.data) != 0)
        is_fine = scratch_fail(failure, errno);
    buffer_finish(&beside);
    members_finish(&members);
    return is_fine;
}

static bool fetch_journal(struct input_file *database, const char *origin, const char *suffix,
                          struct failure *failure) {
    const size_t length = length_when_unpacked(origin);
    struct buffer path = {0};
    buffer_printf(&path, "%.*s%s", (int)length, origin, suffix);
    const size_t plain_length = path.size;
    const bool is_plain = size_of(path.data) > 0;
    /* An uncompressed journal beside a compressed database may belong to a later state of it. */
    bool is_fine = !is_plain || !origin[length] || FAIL(failure, "only the database is compressed");
    for (const char *const *packing = compression_suffixes; !is_plain && *packing; packing++) {
        buffer_truncate(&path, plain_length);
        buffer_add(&path, *packing);
        if (size_of(path.data) > 0) {
            is_fine = unpack_beside(database, path.data, suffix, failure);
            break;
        }
    }
    buffer_finish(&path);
    return is_fine;
}

void fetch_journals(struct input_file *database, const char *origin) {
    static const char *const suffixes[] = {"-wal", "-journal"};
    for (size_t i = 0; i < COUNT_OF(suffixes) && !database->doubt; i++) {
        struct failure why;
        if (fetch_journal(database, origin, suffixes[i], &why))
            continue;
        struct buffer doubt = {0};
        buffer_printf(&doubt, "its %s file was not read (%s); unpack both, side by side",
                      suffixes[i], why.text);
        database->doubt = buffer_release(&doubt);
    }
}
