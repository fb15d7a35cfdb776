/* Turns an Nsight Systems or nvprof database into logs, one for each process in it. */
#ifndef UM_INPUT_IMPORT_IMPORT_H
#define UM_INPUT_IMPORT_IMPORT_H

#include "analyze/base/failure.h"
#include "analyze/base/memory.h"
#include "analyze/input/import/options.h"

#include <stdint.h>

struct imported_log {
    uint32_t pid;
    int file; /* temporary, and already unlinked */
};

struct imported_logs {
    VECTOR(struct imported_log) logs;
};

/* The session is empty if the file cannot be read. */
struct import_session import_session_of(const char *path);

/* The failure does not name the file. */
bool import_database(struct imported_logs *result, const char *path,
                     const struct import_options *options, struct failure *failure);

#define IMPORT_FOREIGN_TEXT "an SQLite database, but not from Nsight Systems or nvprof"

/* Whether it is a sound database of some other program. */
bool import_is_foreign(const char *path);
void imported_logs_finish(struct imported_logs *result);

#endif
