#include "analyze/input/files/unpack.h"

#include "analyze/base/buffer.h"
#include "analyze/base/interner.h"
#include "analyze/base/scratch.h"
#include "analyze/base/strings.h"
#include "analyze/input/files/input_kind.h"
#include "lib/format/log_head.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum {
    EXPANSION_RATIO = 200, /* real traces shrink to a tenth or so, and logs hardly at all */
    EXPANSION_FLOOR = 256 << 20,
    MEMBER_CHARGE = 4 << 10, /* even an empty file takes room */
    SKIP_DISCOUNT = 32,      /* what is passed over takes time, but no room */
    CHUNK_SIZE = 64 << 10,
};

struct unpacker {
    struct archive *archive;
    const char *path;
    time_t changed; /* of the member that is being read */
    struct members *members;
    struct interner
        folders; /* of the archive; each gets one, so that a journal stays by its file */
    uint64_t *bytes_left;
    struct failure *failure;
    gzFile gzip; /* libarchive does not check gzip's CRC, so zlib takes off that layer */
    char inflated[CHUNK_SIZE], chunk[CHUNK_SIZE];
};

uint64_t expansion_limit(uint64_t packed_size) {
    return MAX(EXPANSION_FLOOR, EXPANSION_RATIO * MIN(packed_size, UINT64_MAX / EXPANSION_RATIO));
}

static bool charge(const struct unpacker *unpacker, uint64_t bytes) {
    const bool fits = bytes <= *unpacker->bytes_left;
    *unpacker->bytes_left -= MIN(bytes, *unpacker->bytes_left);
    return fits || FAIL(unpacker->failure,
                        "it expands past the limit of %d times its size (at least %d MiB); unpack "
                        "it yourself",
                        EXPANSION_RATIO, EXPANSION_FLOOR >> 20);
}

static bool fail_as_damaged(const struct unpacker *unpacker) {
    int error = Z_OK;
    if (unpacker->gzip)
        gzerror(unpacker->gzip, &error);
    const char *const cause = error == Z_BUF_ERROR ? "it ends too soon"
                              : error != Z_OK      ? "its gzip data is corrupt"
                                                   : archive_error_string(unpacker->archive);
    return FAIL(unpacker->failure, "cannot be unpacked: %s", cause ? cause : "it is damaged");
}

static ssize_t inflate_more(struct archive *archive, void *context, const void **bytes) {
    (void)archive;
    struct unpacker *const unpacker = context;
    *bytes = unpacker->inflated;
    const int size = gzread(unpacker->gzip, unpacker->inflated, sizeof unpacker->inflated);
    int error = Z_OK;
    gzerror(unpacker->gzip, &error);
    return size == 0 && error != Z_OK ? -1 : size;
}

static bool write_all(int file, const char *bytes, size_t size, struct failure *failure) {
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written) {
        written = write(file, bytes, size);
        if (written <= 0)
            return scratch_fail(failure, errno);
    }
    return true;
}

static bool read_head(const struct unpacker *unpacker, struct input_head *head) {
    head->size = 0;
    for (ssize_t size = 1; size > 0 && head->size < sizeof head->bytes;
         head->size += (size_t)size) {
        size = archive_read_data(unpacker->archive, head->bytes + head->size,
                                 sizeof head->bytes - head->size);
        if (size < 0)
            return fail_as_damaged(unpacker);
    }
    return true;
}

static bool copy_rest(struct unpacker *unpacker, int file) {
    for (;;) {
        const ssize_t size = archive_read_data(unpacker->archive, unpacker->chunk, CHUNK_SIZE);
        if (size <= 0)
            return size == 0 || fail_as_damaged(unpacker);
        if (!charge(unpacker, (uint64_t)size) ||
            !write_all(file, unpacker->chunk, (size_t)size, unpacker->failure))
            return false;
    }
}

/* As with tar, a later member replaces an earlier one of the same name. */
static char *place_for(struct unpacker *unpacker, const char *name) {
    struct members *const members = unpacker->members;
    members->folder = members->folder ? members->folder : scratch_folder(unpacker->failure);
    if (!members->folder)
        return NULL;
    char *const inner = copy_text(name, (size_t)(file_name_of(name) - name));
    struct buffer path = {0};
    buffer_printf(&path, "%s/%u", members->folder, interner_add(&unpacker->folders, inner));
    mkdir(path.data, 0700);
    buffer_printf(&path, "/%.255s", file_name_of(name));
    free(inner);
    return buffer_release(&path);
}

/* The start of a log is worth having; that of any other input cannot be trusted. */
static bool save(struct unpacker *unpacker, const char *name, const struct input_head *head,
                 enum input_kind kind, struct member *member) {
    char *const path = place_for(unpacker, name);
    const int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (path && file < 0)
        scratch_fail(unpacker->failure, errno);
    const bool is_whole = file >= 0 &&
                          write_all(file, head->bytes, head->size, unpacker->failure) &&
                          copy_rest(unpacker, file);
    if (file >= 0) {
        futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = unpacker->changed}});
        close(file);
    }
    if (is_whole || (file >= 0 && kind == INPUT_LOG && *unpacker->bytes_left > 0)) {
        member->path = path;
    } else if (path) {
        unlink(path);
        free(path);
    }
    return is_whole;
}

static bool skip(const struct unpacker *unpacker, struct archive_entry *entry) {
    return charge(unpacker, (uint64_t)MAX(archive_entry_size(entry), 0) / SKIP_DISCOUNT);
}

static void read_link(struct archive_entry *entry, struct member *member) {
    const char *const hard = archive_entry_hardlink(entry);
    const char *const target = hard ? hard : archive_entry_symlink(entry);
    const bool is_absolute = !hard && *target == '/';
    const char *const name = or_empty(member->name);
    struct buffer path = {0};
    buffer_printf(&path, "%.*s%s", hard || is_absolute ? 0 : (int)(file_name_of(name) - name), name,
                  target);
    char *const plain = plain_member_name(path.data);
    buffer_truncate(&path, 0);
    buffer_printf(&path, "%s%s", is_absolute ? "/" : "", plain);
    free(plain);
    member->link = buffer_release(&path);
    member->why = copy_string("the archive holds only a link; make it again with tar -h");
}

static bool read_member(struct unpacker *unpacker, struct archive_entry *entry, const char *name,
                        struct member *member) {
    struct input_head head;
    struct failure why;
    unpacker->members->cut_kind = input_kind_by_name(name);
    if (!read_head(unpacker, &head))
        return false;
    const enum input_kind kind = input_kind_of(&head, name, &why);
    unpacker->members->cut_kind = MIN(unpacker->members->cut_kind, kind);
    if (kind != INPUT_FOREIGN || is_named_as_journal(name) || has_suffix(name, UM_LOG_SUFFIX))
        return save(unpacker, name, &head, kind, member);
    member->why = copy_string(why.text);
    return skip(unpacker, entry);
}

static bool read_entry(struct unpacker *unpacker, struct archive_entry *entry) {
    const char *const name = archive_entry_pathname(entry);
    struct member member = {.name = plain_member_name(name ? name : "unnamed")};
    unpacker->changed = archive_entry_mtime(entry);
    bool is_fine = charge(unpacker, MEMBER_CHARGE);
    if (!*member.name || *file_name_of(member.name) == '.' ||
        S_ISDIR(archive_entry_filetype(entry)))
        is_fine = is_fine && skip(unpacker, entry);
    else if (archive_entry_hardlink(entry) || archive_entry_symlink(entry))
        read_link(entry, &member);
    else
        is_fine = is_fine && read_member(unpacker, entry, member.name, &member);
    VECTOR_PUSH(&unpacker->members->all, member);
    return is_fine;
}

/* gzip and its kin give the compressed file the time of the plain one. */
static bool read_only_entry(struct unpacker *unpacker, struct archive_entry *entry) {
    const char *const outer = file_name_of(unpacker->path);
    char *const name = copy_text(outer, length_when_unpacked(outer));
    struct stat status;
    unpacker->changed = stat(unpacker->path, &status) == 0 ? status.st_mtime : 0;
    struct member member = {0};
    const bool is_fine =
        charge(unpacker, MEMBER_CHARGE) && read_member(unpacker, entry, name, &member);
    if (member.path || member.why)
        VECTOR_PUSH(&unpacker->members->all, member);
    free(name);
    return is_fine;
}

/* libarchive takes the end of the file for the end of a tar, though that is marked by zeros. */
static bool check_end(const struct unpacker *unpacker) {
    struct archive *const archive = unpacker->archive;
    return (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) != ARCHIVE_FORMAT_TAR ||
           archive_filter_bytes(archive, 0) > archive_read_header_position(archive) ||
           FAIL(unpacker->failure, "cannot be unpacked: it ends too soon");
}

/* The CRC comes after the archive's end marker. */
static bool check_gzip(struct unpacker *unpacker) {
    const void *bytes;
    ssize_t size = 0;
    while (unpacker->gzip && (size = inflate_more(NULL, unpacker, &bytes)) > 0) {
        if (!charge(unpacker, (uint64_t)size))
            return false;
    }
    return size == 0 || fail_as_damaged(unpacker);
}

static bool read_entries(struct unpacker *unpacker) {
    for (struct archive_entry *entry;;) {
        const int result = archive_read_next_header(unpacker->archive, &entry);
        if (result == ARCHIVE_EOF)
            return check_gzip(unpacker) && check_end(unpacker);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return fail_as_damaged(unpacker);
        if (archive_format(unpacker->archive) != ARCHIVE_FORMAT_RAW) {
            if (!read_entry(unpacker, entry))
                return false;
        } else if (unpacker->gzip || archive_filter_count(unpacker->archive) > 1) {
            return read_only_entry(unpacker, entry);
        } else {
            return fail_as_damaged(unpacker);
        }
    }
}

static bool open_archive(struct unpacker *unpacker) {
    struct archive *const archive = unpacker->archive;
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_raw(archive);
    archive_read_set_options(archive, "tar:read_concatenated_archives");
    unpacker->gzip = gzopen(unpacker->path, "rbe");
    if (unpacker->gzip && gzdirect(unpacker->gzip)) {
        gzclose(unpacker->gzip);
        unpacker->gzip = NULL;
    }
    const int result = unpacker->gzip
                           ? archive_read_open(archive, unpacker, NULL, inflate_more, NULL)
                           : archive_read_open_filename(archive, unpacker->path, CHUNK_SIZE);
    return result == ARCHIVE_OK || fail_as_damaged(unpacker);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): charge writes to bytes_left */
bool unpack(struct members *members, const char *path, uint64_t *bytes_left,
            struct failure *failure) {
    *members = (struct members){.cut_kind = INPUT_FOREIGN};
    struct unpacker *const unpacker = allocate(1, sizeof *unpacker);
    *unpacker = (struct unpacker){archive_read_new(), path, .members = members,
                                  .bytes_left = bytes_left, .failure = failure};
    if (!unpacker->archive)
        out_of_resources("out of memory");
    const bool is_fine = open_archive(unpacker) && read_entries(unpacker);
    members_keep_visible(members);
    archive_read_free(unpacker->archive);
    if (unpacker->gzip)
        gzclose(unpacker->gzip);
    interner_finish(&unpacker->folders);
    free(unpacker);
    return is_fine;
}

char *copy_stream(int file, const char *name, struct failure *failure) {
    char *const folder = scratch_folder(failure);
    if (!folder)
        return NULL;
    struct buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    free(folder);
    const int copy = open(path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    bool is_fine = copy >= 0 || scratch_fail(failure, errno);
    char chunk[CHUNK_SIZE];
    for (ssize_t size; is_fine && (size = read(file, chunk, sizeof chunk)) != 0;)
        is_fine = size > 0 ? write_all(copy, chunk, (size_t)size, failure)
                           : FAIL(failure, "%s", strerror(errno));
    if (copy >= 0)
        close(copy);
    if (!is_fine)
        buffer_finish(&path);
    return is_fine ? buffer_release(&path) : NULL;
}
