/* An SQLite database as one file, with whatever its -wal or -journal file holds applied. */
#ifndef UM_INPUT_SQLITE_SNAPSHOT_H
#define UM_INPUT_SQLITE_SNAPSHOT_H

#include "analyze/base/buffer.h"
#include "analyze/base/failure.h"

#include <sqlite3.h>

/* The user's files are only read: nothing is locked, changed or created beside them. */
struct snapshot {
    sqlite3 *handle;
    int file;            /* the same bytes */
    struct buffer doubt; /* sentences on why rows may be missing */
    char *path;          /* without links, since SQLite keeps its other files there */
    uint64_t stamp;
};

/* It must be finished even if this fails. */
bool snapshot_init(struct snapshot *snapshot, const char *path, struct failure *failure);
void snapshot_finish(struct snapshot *snapshot);

/* Adds to the doubt if the user's files have been written since snapshot_init. */
void snapshot_check_unchanged(struct snapshot *snapshot);

#endif
