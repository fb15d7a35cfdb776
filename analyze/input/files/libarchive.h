/* The few calls that we make of libarchive. It is loaded on demand, so that neither building nor
 * running um-report needs it. */
#ifndef UM_INPUT_FILES_LIBARCHIVE_H
#define UM_INPUT_FILES_LIBARCHIVE_H

#include <stdint.h>
#include <sys/types.h>

struct archive;
struct archive_entry;

enum { ARCHIVE_EOF = 1, ARCHIVE_OK = 0, ARCHIVE_WARN = -20 };
enum {
    ARCHIVE_FORMAT_BASE_MASK = 0xff0000,
    ARCHIVE_FORMAT_TAR = 0x30000,
    ARCHIVE_FORMAT_RAW = 0x90000
};

typedef ssize_t archive_source(struct archive *archive, void *context, const void **bytes);

/* F(result, name without "archive_", parameters) */
/* clang-format off */
#define LIBARCHIVE_CALLS(F)                                                      \
    F(struct archive *, read_new, (void))                                        \
    F(int, read_free, (struct archive *))                                        \
    F(int, read_support_filter_gzip, (struct archive *))                         \
    F(int, read_support_filter_bzip2, (struct archive *))                        \
    F(int, read_support_filter_xz, (struct archive *))                           \
    F(int, read_support_filter_zstd, (struct archive *))                         \
    F(int, read_support_format_tar, (struct archive *))                          \
    F(int, read_support_format_zip, (struct archive *))                          \
    F(int, read_support_format_raw, (struct archive *))                          \
    F(int, read_set_options, (struct archive *, const char *))                   \
    F(int, read_open_filename, (struct archive *, const char *, size_t))         \
    F(int, read_open, (struct archive *, void *, void *, archive_source *, void *)) \
    F(int, read_next_header, (struct archive *, struct archive_entry **))        \
    F(ssize_t, read_data, (struct archive *, void *, size_t))                    \
    F(int64_t, read_header_position, (struct archive *))                         \
    F(int64_t, filter_bytes, (struct archive *, int))                            \
    F(int, format, (struct archive *))                                           \
    F(int, filter_count, (struct archive *))                                     \
    F(const char *, error_string, (struct archive *))                            \
    F(const char *, entry_pathname, (struct archive_entry *))                    \
    F(const char *, entry_symlink, (struct archive_entry *))                     \
    F(const char *, entry_hardlink, (struct archive_entry *))                    \
    F(mode_t, entry_filetype, (struct archive_entry *))                          \
    F(time_t, entry_mtime, (struct archive_entry *))                             \
    F(int64_t, entry_size, (struct archive_entry *))
/* clang-format on */

/* NOLINTNEXTLINE(bugprone-macro-parentheses): they are parts of a declaration */
#define LIBARCHIVE_MEMBER(result, name, parameters) result(*name) parameters;
struct libarchive {
    LIBARCHIVE_CALLS(LIBARCHIVE_MEMBER)
};

/* NULL where it is not installed. */
const struct libarchive *libarchive_load(void);

#endif
