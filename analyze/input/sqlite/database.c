#include "analyze/input/sqlite/database.h"

#include "analyze/base/buffer.h"
#include "analyze/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { TYPICAL_ROW_SIZE = 50, PROGRESS_EVERY = 1 << 16 };
enum {
    VIEW_ROWS_MIN = 100000,
    VIEW_STEPS_PER_ROW = 200,
    VIEW_ROWS_PER_PAGE = 10,
    STEPS_AT_ONCE = 1000
};

static void keep_error(struct database *database) {
    if (!database->has_failed)
        failure_set(&database->failure, "cannot read the database: %s",
                    sqlite3_errmsg(database->snapshot.handle));
    database->has_failed = true;
}

void database_init(struct database *database, const char *path, struct database_options options) {
    *database = (struct database){.path = path, .options = options, .rows_expected = 1};
    struct failure cause;
    struct stat status;
    database->has_failed = !snapshot_init(&database->snapshot, path, &cause);
    if (database->has_failed)
        failure_set(&database->failure, "cannot read the database: %s", cause.text);
    else if (fstat(database->snapshot.file, &status) == 0)
        database->rows_expected += (uint64_t)status.st_size / TYPICAL_ROW_SIZE;
}

void database_finish(struct database *database) {
    snapshot_finish(&database->snapshot);
}

static int spend_steps(void *steps_left) {
    return (*(int64_t *)steps_left -= STEPS_AT_ONCE) < 0;
}

static bool is_view(const struct database *database, const char *name) {
    sqlite3_stmt *query = NULL;
    const bool is_found =
        sqlite3_prepare_v2(
            database->snapshot.handle,
            "SELECT 1 FROM sqlite_master WHERE type = 'view' AND name = ?1 COLLATE NOCASE", -1,
            &query, NULL) == SQLITE_OK &&
        sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(query) == SQLITE_ROW;
    sqlite3_finalize(query);
    return is_found;
}

/* A view has no row ids, so it is copied into a temporary table of the same name. A view can also
 * run for ever, so the copy's time and size are bounded by the size of the file. */
static void copy_view(struct database *database, const char *name) {
    sqlite3 *const handle = database->snapshot.handle;
    const uint64_t rows = database->rows_expected + VIEW_ROWS_MIN;
    int64_t steps_left = (int64_t)rows * VIEW_STEPS_PER_ROW;
    struct buffer sql = {0};
    buffer_printf(&sql,
                  "PRAGMA temp.max_page_count = %" PRIu64
                  "; CREATE TEMP TABLE %s AS SELECT * FROM main.%s",
                  rows / VIEW_ROWS_PER_PAGE, name, name);
    sqlite3_progress_handler(handle, STEPS_AT_ONCE, spend_steps, &steps_left);
    if (sqlite3_exec(handle, sql.data, NULL, NULL, NULL) != SQLITE_OK) {
        failure_set(&database->failure,
                    "cannot read the database: %s is a view that failed (%s); make it a table",
                    name, steps_left < 0 ? "it takes too long" : sqlite3_errmsg(handle));
        database->has_failed = true;
    }
    sqlite3_progress_handler(handle, 0, NULL, NULL);
    buffer_finish(&sql);
}

static bool has_stored(const struct database *database, const char *table, const char *column) {
    return !database->has_failed &&
           sqlite3_table_column_metadata(database->snapshot.handle, NULL, table, column, NULL, NULL,
                                         NULL, NULL, NULL) == SQLITE_OK;
}

bool database_has(struct database *database, const char *table, const char *column) {
    if (!database->has_failed && !has_stored(database, table, NULL) && is_view(database, table))
        copy_view(database, table);
    return has_stored(database, table, column);
}

sqlite3_stmt *database_select(struct database *database, const char *table, const char *columns,
                              const char *rest) {
    if (!database_has(database, table, NULL))
        return NULL;
    struct buffer sql = {0};
    char *const names = copy_string(columns);
    char *state;
    for (char *name = strtok_r(names, ", ", &state); name; name = strtok_r(NULL, ", ", &state)) {
        char *const optional = strchr(name, '?');
        if (optional)
            *optional = '\0';
        buffer_add(&sql, sql.size ? ", " : "SELECT ");
        if (optional && !database_has(database, table, name))
            buffer_add(&sql, "NULL");
        else
            buffer_printf(&sql, "%s.[%s]", table, name);
    }
    buffer_printf(&sql, " FROM %s %s", table, rest);
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(database->snapshot.handle, sql.data, -1, &rows, NULL) != SQLITE_OK)
        keep_error(database);
    free(names);
    buffer_finish(&sql);
    return rows;
}

bool database_step(struct database *database, sqlite3_stmt *rows) {
    const int result = database->has_failed || !rows ? SQLITE_DONE : sqlite3_step(rows);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        keep_error(database);
    return result == SQLITE_ROW;
}

void database_count_rows(struct database *database, uint64_t count) {
    const uint64_t before = database->rows_read;
    database->rows_read += count;
    if (database->options.progress &&
        before / PROGRESS_EVERY != database->rows_read / PROGRESS_EVERY)
        database->options.progress(
            database->options.progress_context,
            MIN((double)database->rows_read / (double)database->rows_expected, 1));
}

bool database_next(struct database *database, sqlite3_stmt *rows) {
    const bool has_row = database_step(database, rows);
    database_count_rows(database, has_row);
    if (!has_row)
        sqlite3_finalize(rows);
    return has_row;
}

const char *column_string(sqlite3_stmt *rows, int column) {
    const unsigned char *const text = sqlite3_column_text(rows, column);
    return text ? (const char *)text : "";
}
