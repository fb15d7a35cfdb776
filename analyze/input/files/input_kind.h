/* Tells what a file is from its first bytes. */
#ifndef UM_INPUT_FILES_INPUT_KIND_H
#define UM_INPUT_FILES_INPUT_KIND_H

#include "analyze/base/failure.h"

#include <stddef.h>

#define SUMMARY_MAGIC "\x89UMSUM\r\n"

enum { INPUT_HEAD_SIZE = 512 };

/* If a folder holds several kinds, the earliest in this list is read. */
enum input_kind {
    INPUT_LOG,
    INPUT_DATABASE,
    INPUT_NSYS_REPORT,
    INPUT_SUMMARY,
    INPUT_PACKED, /* compressed, or an archive */
    INPUT_FOREIGN,
};

static inline bool is_trace_kind(enum input_kind kind) {
    return kind == INPUT_DATABASE || kind == INPUT_NSYS_REPORT;
}

struct input_head {
    char bytes[INPUT_HEAD_SIZE];
    size_t size; /* less only where the file is shorter */
};

/* For a foreign file, `why` says what it is and what to give in its place, without naming it. */
enum input_kind input_kind_of(const struct input_head *head, const char *name, struct failure *why);

/* A file that cannot be opened is foreign. */
enum input_kind input_kind_of_file(const char *path, struct failure *why);

/* The kind that the name suggests, ignoring compression. It decides whether an unreadable file
 * matters. */
enum input_kind input_kind_by_name(const char *name);

/* Whether it is named as the files that SQLite keeps beside a database. */
bool is_named_as_journal(const char *name);

/* Ended by NULL. */
extern const char *const compression_suffixes[];

/* The length of a name without the extension of its compression. */
size_t length_when_unpacked(const char *name);

/* The same, also without the extension of an nsys report or export, so that all forms of a trace
 * agree. */
size_t length_of_trace_stem(const char *name);

#endif
