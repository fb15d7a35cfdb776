/* A log's strings. A program can make up names without end, so they are kept out of memory, and
 * enter the profile only when something there needs them. */
#ifndef UM_NAMES_LOG_STRINGS_H
#define UM_NAMES_LOG_STRINGS_H

#include "analyze/base/buffer.h"
#include "analyze/base/map.h"
#include "analyze/base/shelf.h"
#include "analyze/model/profile.h"
#include "lib/format/events.h"

enum { LOADED_RUNS = 16 };

/* Strings with consecutive ids, each ended by a NUL, that are one chunk of the shelf. */
struct string_run {
    uint32_t first, count;
    size_t chunk;
};

struct loaded_run {
    const struct string_run *run;
    const char *bytes;
    char *room;
};

/* Zeroed, with `profile` set, is empty. */
struct log_strings {
    struct profile *profile;
    struct shelf shelf;
    VECTOR(struct string_run) runs;
    struct buffer open_run; /* the bytes of the last */
    struct loaded_run loaded[LOADED_RUNS];
    struct map ids; /* log id -> profile id */
};

void log_strings_define(struct log_strings *strings, const struct um_string *record);

/* Call it after the last definition, and before any of the functions below. */
void log_strings_seal(struct log_strings *strings);

/* NULL for an empty or undefined one. It lasts until the next call. */
const char *log_strings_text(struct log_strings *strings, uint32_t log_id);

/* Adds it to the profile. 0 for an empty or undefined one. */
uint32_t log_strings_profile_id(struct log_strings *strings, uint32_t log_id);

void log_strings_finish(struct log_strings *strings);

#endif
