#include "analyze/input/sqlite/table_scan.h"

#include "analyze/base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH_ROWS = 2048, BATCHES = 4, PREFETCHED_ROWS = 8 };

struct batch {
    size_t count;
    struct scanned_row rows[BATCH_ROWS];
};

/* Rows come from the table's pages for as long as those can be read, and then from SQLite. Reading
 * pages takes about as long as the caller's work on the rows, so a thread reads ahead. */
struct table_scan {
    struct database *database;
    struct table_pages *pages;
    sqlite3_stmt *statement; /* NULL once no row is left */
    int64_t rows_from_pages;
    struct batch *batches;
    size_t taken;
    const struct scanned_row *next, *end;
    bool has_thread;
    pthread_t thread;
    sem_t filled, emptied;
};

/* The answer to a question about the schema, or -1. */
static int64_t ask(const struct database *database, const char *sql, const char *table,
                   const char *column) {
    sqlite3_stmt *query = NULL;
    int64_t answer = -1;
    if (sqlite3_prepare_v2(database->snapshot.handle, sql, -1, &query, NULL) == SQLITE_OK) {
        sqlite3_bind_text(query, 1, table, -1, SQLITE_STATIC);
        if (column)
            sqlite3_bind_text(query, 2, column, -1, SQLITE_STATIC);
        if (sqlite3_step(query) == SQLITE_ROW)
            answer = sqlite3_column_int64(query, 0);
    }
    sqlite3_finalize(query);
    return answer;
}

/* NULL if some column is not stored in its place in the rows, as with a primary key or a generated
 * column. */
static struct table_pages *open_pages(struct database *database, const char *table,
                                      const char *columns) {
    const int64_t root =
        ask(database, "SELECT rootpage FROM sqlite_master WHERE type = 'table' AND name = ?1",
            table, NULL);
    bool is_plain = root > 0 && root <= UINT32_MAX &&
                    ask(database, "SELECT count(*) FROM pragma_table_xinfo(?1) WHERE pk OR hidden",
                        table, NULL) == 0;
    struct table_layout layout = {.root_page = (uint32_t)root};
    char *const names = copy_string(columns);
    char *state;
    for (const char *name = strtok_r(names, ",? ", &state);
         is_plain && name && layout.count < SCAN_COLUMNS_MAX;
         name = strtok_r(NULL, ",? ", &state)) {
        const int64_t position =
            ask(database, "SELECT cid FROM pragma_table_xinfo(?1) WHERE name = ?2 COLLATE NOCASE",
                table, name);
        is_plain =
            position < 0 ? !database_has(database, table, name) : position < STORED_COLUMNS_MAX;
        layout.positions[layout.count++] = (uint8_t)(position < 0 ? STORED_COLUMNS_MAX : position);
    }
    free(names);
    return is_plain ? table_pages_create(database->snapshot.file, &layout) : NULL;
}

struct table_scan *table_scan_begin(struct database *database, const char *table,
                                    const char *columns) {
    sqlite3_stmt *const statement =
        database_select(database, table, columns, "ORDER BY rowid LIMIT -1 OFFSET ?");
    if (!statement)
        return NULL;
    struct table_scan *const scan = allocate(1, sizeof *scan);
    scan->database = database;
    scan->statement = statement;
    scan->pages = open_pages(database, table, columns);
    scan->batches = reallocate(NULL, BATCHES, sizeof *scan->batches);
    sqlite3_bind_int64(statement, 1, 0);
    sem_init(&scan->filled, 0, 0);
    sem_init(&scan->emptied, 0, BATCHES - 1);
    return scan;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

/* Returns whether more may follow. */
static bool read_batch(struct table_scan *scan, size_t number) {
    struct batch *const batch = &scan->batches[number % BATCHES];
    batch->count = table_pages_read(scan->pages, batch->rows, BATCH_ROWS);
    return batch->count == BATCH_ROWS;
}

static void *read_ahead(void *context) {
    struct table_scan *const scan = context;
    size_t number = 1;
    for (bool has_more = true; has_more;) {
        wait_for(&scan->emptied);
        has_more = read_batch(scan, number++);
        sem_post(&scan->filled);
    }
    return NULL;
}

static void end_pages(struct table_scan *scan) {
    if (scan->has_thread)
        pthread_join(scan->thread, NULL);
    sqlite3_bind_int64(scan->statement, 1, scan->rows_from_pages);
    if (table_pages_is_done(scan->pages)) {
        sqlite3_finalize(scan->statement);
        scan->statement = NULL;
    }
    table_pages_destroy(scan->pages);
    scan->pages = NULL;
}

static const struct batch *take_from_pages(struct table_scan *scan) {
    if (scan->has_thread) {
        sem_post(&scan->emptied);
        wait_for(&scan->filled);
    } else if (read_batch(scan, scan->taken) && scan->taken == 0) {
        scan->has_thread = scan->database->options.cores > 1 &&
                           pthread_create(&scan->thread, NULL, read_ahead, scan) == 0;
    }
    const struct batch *const batch = &scan->batches[scan->taken++ % BATCHES];
    scan->rows_from_pages += (int64_t)batch->count;
    if (batch->count < BATCH_ROWS)
        end_pages(scan);
    return batch;
}

static const struct batch *take_from_sqlite(struct table_scan *scan) {
    struct batch *const batch = scan->batches;
    const int columns = MIN(sqlite3_column_count(scan->statement), SCAN_COLUMNS_MAX);
    for (batch->count = 0; batch->count < BATCH_ROWS; batch->count++) {
        if (!database_step(scan->database, scan->statement)) {
            sqlite3_finalize(scan->statement);
            scan->statement = NULL;
            break;
        }
        struct scanned_row *const row = &batch->rows[batch->count];
        row->nulls = 0;
        for (int i = 0; i < columns; i++) {
            row->nulls |= (uint32_t)column_is_null(scan->statement, i) << i;
            row->value[i] = column_u64(scan->statement, i);
        }
    }
    return batch;
}

const struct scanned_row *table_scan_next(struct table_scan *scan) {
    if (!scan)
        return NULL;
    while (scan->next == scan->end && scan->statement) {
        const struct batch *const batch =
            scan->pages ? take_from_pages(scan) : take_from_sqlite(scan);
        database_count_rows(scan->database, batch->count);
        scan->next = batch->rows;
        scan->end = batch->rows + batch->count;
    }
    if (scan->next != scan->end) {
        /* Another core wrote the rows. */
        __builtin_prefetch(scan->next + MIN(scan->end - scan->next, PREFETCHED_ROWS));
        return scan->next++;
    }
    sem_destroy(&scan->filled);
    sem_destroy(&scan->emptied);
    free(scan->batches);
    free(scan);
    return NULL;
}
