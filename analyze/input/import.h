/* Turns an Nsight Systems or nvprof database into logs, one for each process in it. */
#ifndef UM_INPUT_IMPORT_H
#define UM_INPUT_IMPORT_H

#include "analyze/base/failure.h"
#include "analyze/base/memory.h"

#include <stdint.h>

struct imported_log {
    uint32_t pid;
    int file; /* temporary, and already unlinked */
};

struct imported_logs {
    VECTOR(struct imported_log) logs;
};

/* What a database says about the process that it recorded. */
struct import_session {
    int32_t rank;        /* the lowest, or -1 */
    uint32_t ranks;      /* 0 where it is not known */
    uint64_t begin, end; /* nanoseconds since 1970, or 0 */
};

enum rank_source { RANK_RECORDED, RANK_FROM_NAME, RANK_FROM_ORDER };

/* Where one of several databases stands among them. */
struct import_place {
    int32_t rank;
    uint32_t ranks;
    enum rank_source source;
    const char *run;
};

struct import_options {
    int level; /* zlib's: 0 for logs that are read once */
    size_t cores;
    void (*progress)(void *context, double share_done); /* may be NULL */
    void *progress_context;
    const struct import_place *place; /* NULL for a database on its own */
};

/* A file that cannot be read says nothing. */
struct import_session import_session_of(const char *path);

/* The failure does not name the file. */
bool import_database(struct imported_logs *result, const char *path,
                     const struct import_options *options, struct failure *failure);
/* Whether it is a sound database of some other program. */
bool import_is_foreign(const char *path);
void imported_logs_finish(struct imported_logs *result);

#endif
