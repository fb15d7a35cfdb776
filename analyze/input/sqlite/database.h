/* Queries on a profiler's SQLite file, whose tables and columns vary between versions. */
#ifndef UM_INPUT_SQLITE_DATABASE_H
#define UM_INPUT_SQLITE_DATABASE_H

#include "analyze/base/memory.h"
#include "analyze/input/sqlite/snapshot.h"

#include <sqlite3.h>
#include <stdint.h>

struct database_options {
    size_t cores;
    void (*progress)(void *context, double share_done); /* may be NULL */
    void *progress_context;
};

/* After the first error, queries give no rows and `has_failed` is set. */
struct database {
    struct snapshot snapshot;
    struct failure failure;
    bool has_failed;
    uint64_t rows_read;
    uint64_t rows_expected;
    const char *path;
    struct database_options options;
};

void database_init(struct database *database, const char *path, struct database_options options);
void database_finish(struct database *database);

/* With a NULL column, whether the table exists. A view counts as one. */
bool database_has(struct database *database, const char *table, const char *column);

/* `columns` is a comma-separated list of names; one that ends in "?" is NULL where the table
 * lacks it, and any other must exist. `rest` follows the table's name. An absent table gives NULL,
 * which has no rows. */
sqlite3_stmt *database_select(struct database *database, const char *table, const char *columns,
                              const char *rest);

bool database_step(struct database *database, sqlite3_stmt *rows);
void database_count_rows(struct database *database, uint64_t count);

/* Steps to the next row, and ends the statement after the last. */
bool database_next(struct database *database, sqlite3_stmt *rows);

static inline uint64_t column_u64(sqlite3_stmt *rows, int column) {
    return (uint64_t)sqlite3_column_int64(rows, column);
}

static inline uint32_t column_u32(sqlite3_stmt *rows, int column) {
    return (uint32_t)sqlite3_column_int64(rows, column);
}

static inline bool column_is_null(sqlite3_stmt *rows, int column) {
    return sqlite3_column_type(rows, column) == SQLITE_NULL;
}

/* Empty for NULL. It lasts until the next step. */
const char *column_string(sqlite3_stmt *rows, int column);

#endif
