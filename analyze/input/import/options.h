/* What an import is told about a database, and what the database tells of its run. */
#ifndef UM_INPUT_IMPORT_OPTIONS_H
#define UM_INPUT_IMPORT_OPTIONS_H

#include "analyze/input/sqlite/database.h"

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
    struct database_options reading;
    const struct import_place *place; /* NULL for a database on its own */
};

#endif
