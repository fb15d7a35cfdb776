#include "analyze/input/sqlite/snapshot.h"

#include "analyze/base/memory.h"
#include "analyze/base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define WAL "-wal"
#define JOURNAL "-journal"
#define JOURNAL_MAGIC "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7"

/* From SQLite's file format. */
enum { READ_VERSION_AT = 19, WAL_VERSION = 2, JOURNAL_HEADER_SIZE = 28, JOURNAL_MAGIC_SIZE = 8 };
enum { WAL_HEADER_SIZE = 32, WAL_PAGE_SIZE_AT = 8, WAL_SALT_AT = 16, SALT_SIZE = 8 };
enum { FRAME_HEADER_SIZE = 24, FRAME_SALT_AT = 8 };
enum { COPY_SIZE = 1 << 20 };

static const char *const suffixes[] = {"", WAL, JOURNAL};

static char *joined(const char *path, const char *suffix) {
    struct buffer name = {0};
    buffer_printf(&name, "%s%s", path, suffix);
    return buffer_release(&name);
}

/* O_NONBLOCK, so that a pipe of that name cannot stall the report. */
static int open_beside(const char *path, const char *suffix, int flags) {
    char *const name = joined(path, suffix);
    const int file = open(name, flags | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);
    const int error = errno;
    free(name);
    errno = error;
    return file;
}

/* All zero where there is no such file. */
static struct stat status_beside(const char *path, const char *suffix) {
    char *const name = joined(path, suffix);
    struct stat status;
    if (stat(name, &status) != 0 || !S_ISREG(status.st_mode))
        status = (struct stat){0};
    free(name);
    return status;
}

static bool read_beside(const char *path, const char *suffix, off_t offset, uint8_t *bytes,
                        size_t size) {
    const int file = open_beside(path, suffix, O_RDONLY);
    const bool is_read = file >= 0 && pread(file, bytes, size, offset) == (ssize_t)size;
    if (file >= 0)
        close(file);
    return is_read;
}

/* A hash of the sizes and times of the database's files. Empty files do not count, since any other
 * reader makes one. */
static uint64_t stamp_of(const char *path) {
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const struct stat status = status_beside(path, suffixes[i]);
        const int64_t parts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
        for (size_t k = 0; status.st_size > 0 && k < COUNT_OF(parts); k++)
            stamp = stamp * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)parts[k];
    }
    return stamp;
}

/* A commit deletes the journal, empties it or zeroes its header. */
static bool has_open_journal(const char *path) {
    static const uint8_t zeros[JOURNAL_HEADER_SIZE];
    uint8_t header[JOURNAL_HEADER_SIZE];
    return status_beside(path, JOURNAL).st_size > 0 &&
           (!read_beside(path, JOURNAL, 0, header, sizeof header) ||
            memcmp(header, zeros, sizeof header) != 0);
}

static bool copy_beside(const char *path, const char *copy, const char *suffix,
                        struct failure *failure) {
    const int from = open_beside(path, suffix, O_RDONLY);
    if (from < 0)
        return FAIL(failure, "%s", strerror(errno));
    const int to = open_beside(copy, suffix, O_WRONLY | O_CREAT | O_EXCL);
    char *const bytes = allocate(COPY_SIZE, 1);
    ssize_t size = 0;
    bool is_written = to >= 0;
    while (is_written && (size = read(from, bytes, COPY_SIZE)) > 0) {
        errno = ENOSPC; /* the cause of a short write */
        is_written = write(to, bytes, (size_t)size) == size;
    }
    if (!is_written)
        scratch_fail(failure, errno);
    else if (size < 0)
        failure_set(failure, "%s", strerror(errno));
    free(bytes);
    close(from);
    if (to >= 0)
        close(to);
    return is_written && size == 0;
}

/* Whether the journal ends with the name of a super-journal. SQLite would delete that file during
 * recovery. */
static bool names_another_file(const char *copy) {
    uint8_t end[JOURNAL_MAGIC_SIZE];
    return read_beside(copy, JOURNAL, status_beside(copy, JOURNAL).st_size - JOURNAL_MAGIC_SIZE,
                       end, sizeof end) &&
           memcmp(end, JOURNAL_MAGIC, sizeof end) == 0;
}

/* Whether the -wal file goes on past the frames that SQLite applied; it silently stops at the last
 * commit before any damage. Frames with another salt are only left over from before a
 * checkpoint. */
static bool has_frames_after(const char *copy, int frames) {
    uint8_t header[WAL_HEADER_SIZE];
    uint8_t frame[FRAME_HEADER_SIZE];
    if (frames <= 0 || !read_beside(copy, WAL, 0, header, sizeof header))
        return true;
    off_t page_size = 0;
    for (size_t i = 0; i < sizeof(uint32_t); i++)
        page_size = page_size << 8 | header[WAL_PAGE_SIZE_AT + i];
    const off_t next = WAL_HEADER_SIZE + frames * (FRAME_HEADER_SIZE + page_size);
    return status_beside(copy, WAL).st_size > next &&
           (!read_beside(copy, WAL, next, frame, sizeof frame) ||
            memcmp(frame + FRAME_SALT_AT, header + WAL_SALT_AT, SALT_SIZE) == 0);
}

static int open_database(const char *path, const char *parameters, int flags, sqlite3 **handle) {
    struct buffer uri = {0};
    buffer_add(&uri, "file:");
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        buffer_printf(&uri, "%%%02x", *c);
    buffer_add(&uri, parameters);
    const int result =
        sqlite3_open_v2(uri.data, handle, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    buffer_finish(&uri);
    return result;
}

/* The first read rolls a journal back. In exclusive mode SQLite needs no -shm file. */
static bool recover(const char *copy, bool *is_unfinished, struct failure *failure) {
    sqlite3 *handle;
    int frames = -1;
    const bool is_fine = (open_database(copy, "", SQLITE_OPEN_READWRITE, &handle) == SQLITE_OK &&
                          sqlite3_exec(handle,
                                       "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; "
                                       "SELECT count(*) FROM sqlite_master",
                                       NULL, NULL, NULL) == SQLITE_OK &&
                          sqlite3_wal_checkpoint_v2(handle, NULL, SQLITE_CHECKPOINT_PASSIVE,
                                                    &frames, NULL) == SQLITE_OK) ||
                         FAIL(failure, "%s", sqlite3_errmsg(handle));
    *is_unfinished = has_frames_after(copy, frames);
    sqlite3_close(handle);
    return is_fine;
}

static bool open_alone(struct snapshot *snapshot, const char *path, struct failure *failure) {
    snapshot->file = open(path, O_RDONLY | O_CLOEXEC);
    if (snapshot->file < 0)
        return FAIL(failure, "%s", strerror(errno));
    if (open_database(path, "?immutable=1", SQLITE_OPEN_READONLY, &snapshot->handle) == SQLITE_OK &&
        sqlite3_exec(snapshot->handle, "SELECT count(*) FROM sqlite_master", NULL, NULL, NULL) ==
            SQLITE_OK)
        return true;
    failure_set(failure, "%s", sqlite3_errmsg(snapshot->handle));
    sqlite3_close(snapshot->handle);
    close(snapshot->file);
    snapshot->handle = NULL;
    snapshot->file = -1;
    return false;
}

/* Recovery writes to the database, so it is done on a copy, which is unlinked once it is open. */
static bool open_recovered(struct snapshot *snapshot, const char *suffix, struct failure *failure) {
    char *const folder = scratch_folder(failure);
    if (!folder)
        return false;
    char *const copy = joined(folder, "/copy");
    bool is_unfinished = false;
    const bool is_fine =
        copy_beside(snapshot->path, copy, "", failure) &&
        copy_beside(snapshot->path, copy, suffix, failure) &&
        (!names_another_file(copy) || FAIL(failure, "it is shared with another database")) &&
        recover(copy, &is_unfinished, failure) && open_alone(snapshot, copy, failure);
    scratch_remove(folder);
    free(copy);
    free(folder);
    if (is_fine && is_unfinished) {
        buffer_start_sentence(&snapshot->doubt);
        buffer_printf(&snapshot->doubt,
                      "The database's %s file is damaged or holds a write that was never finished, "
                      "whose rows are missing.",
                      suffix);
    }
    return is_fine;
}

static void doubt_unread(struct snapshot *snapshot, const char *suffix, const char *cause) {
    buffer_start_sentence(&snapshot->doubt);
    buffer_printf(&snapshot->doubt,
                  "The database's %s file was not read (%s), so rows may be missing.", suffix,
                  cause);
}

bool snapshot_init(struct snapshot *snapshot, const char *path, struct failure *failure) {
    *snapshot = (struct snapshot){.file = -1, .path = realpath(path, NULL)};
    if (!snapshot->path)
        snapshot->path = copy_string(path);
    snapshot->stamp = stamp_of(snapshot->path);

    const char *suffix = has_open_journal(snapshot->path) ? JOURNAL : NULL;
    if (status_beside(snapshot->path, WAL).st_size > WAL_HEADER_SIZE) {
        uint8_t version = 0;
        read_beside(snapshot->path, "", READ_VERSION_AT, &version, 1);
        if (version != WAL_VERSION)
            doubt_unread(snapshot, WAL, "it is from another database of that name");
        else if (suffix)
            doubt_unread(snapshot, WAL, "there is a " JOURNAL " file too");
        else
            suffix = WAL;
    }
    if (suffix && open_recovered(snapshot, suffix, failure))
        return true;
    if (suffix)
        doubt_unread(snapshot, suffix, failure->text);
    return open_alone(snapshot, snapshot->path, failure);
}

void snapshot_check_unchanged(struct snapshot *snapshot) {
    if (stamp_of(snapshot->path) == snapshot->stamp)
        return;
    buffer_start_sentence(&snapshot->doubt);
    buffer_add(&snapshot->doubt,
               "The database was written while it was read, so rows may be missing.");
}

void snapshot_finish(struct snapshot *snapshot) {
    sqlite3_close(snapshot->handle);
    if (snapshot->file >= 0)
        close(snapshot->file);
    buffer_finish(&snapshot->doubt);
    free(snapshot->path);
    *snapshot = (struct snapshot){.file = -1};
}
