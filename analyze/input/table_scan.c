#include "analyze/input/table_scan.h"

#include "analyze/base/memory.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

/* One thread's work on each row is about a third of a reader's, so more readers would wait. */
enum { READERS_MAX = 4, SLOT_ROWS = 2048, SLOTS = 4 };

struct slot {
    struct scanned_row rows[SLOT_ROWS];
    size_t count;
    bool ends_turn;
};

/* Readers take turns at ranges of row ids, each through a connection of its own. */
struct reader {
    const struct table_scan *scan;
    struct database database;
    sqlite3_stmt *rows;
    uint64_t first_turn;
    pthread_t thread;
    sem_t filled, emptied;
    size_t produced, consumed;
    struct slot slots[SLOTS];
};

struct table_scan {
    struct database *database;
    uint64_t first_id, ids_per_turn, turns;
    struct reader *readers;
    size_t reader_count;
    uint64_t turn;
    struct slot *slot;
    size_t next;
};

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void fill(struct reader *reader, struct slot *slot) {
    const int columns = MIN(sqlite3_column_count(reader->rows), SCAN_COLUMNS_MAX);
    for (slot->count = 0;
         slot->count < SLOT_ROWS && database_step(&reader->database, reader->rows);) {
        struct scanned_row *const row = &slot->rows[slot->count++];
        row->nulls = 0;
        for (int i = 0; i < columns; i++) {
            sqlite3_value *const value = sqlite3_column_value(reader->rows, i);
            row->value[i] = (uint64_t)sqlite3_value_int64(value);
            if (row->value[i] == 0 && sqlite3_value_type(value) == SQLITE_NULL)
                row->nulls |= 1U << i;
        }
    }
    slot->ends_turn = slot->count < SLOT_ROWS;
}

static void *read_turns(void *context) {
    struct reader *const reader = context;
    const struct table_scan *const scan = reader->scan;
    for (uint64_t turn = reader->first_turn; turn < scan->turns; turn += scan->reader_count) {
        const uint64_t first = scan->first_id + turn * scan->ids_per_turn;
        sqlite3_reset(reader->rows);
        sqlite3_bind_int64(reader->rows, 1, (int64_t)first);
        sqlite3_bind_int64(reader->rows, 2,
                           turn + 1 == scan->turns ? INT64_MAX
                                                   : (int64_t)(first + scan->ids_per_turn - 1));
        for (bool has_more = true; has_more;) {
            wait_for(&reader->emptied);
            struct slot *const slot = &reader->slots[reader->produced++ % SLOTS];
            fill(reader, slot);
            has_more = !slot->ends_turn;
            sem_post(&reader->filled);
        }
    }
    return NULL;
}

static uint64_t end_id(struct database *database, const char *table, const char *order) {
    uint64_t id = 0;
    sqlite3_stmt *const rows = database_select(database, table, "rowid", order);
    while (database_next(database, rows))
        id = column_u64(rows, 0);
    return id;
}

struct table_scan *table_scan_begin(struct database *database, const char *table,
                                    const char *columns) {
    if (!database_has(database, table, NULL))
        return NULL;
    struct table_scan *const scan = allocate(1, sizeof *scan);
    scan->database = database;
    scan->first_id = end_id(database, table, "ORDER BY rowid LIMIT 1");
    const uint64_t span = end_id(database, table, "ORDER BY rowid DESC LIMIT 1") - scan->first_id;
    /* A turn fits one slot, unless the ids are so sparse that most turns would be empty. */
    scan->ids_per_turn = MAX(SLOT_ROWS - 1, span / (database->rows_expected / SLOT_ROWS * 8 + 8));
    scan->turns = span / scan->ids_per_turn + 1;
    scan->reader_count = MAX(MIN(MIN(database->options->cores, READERS_MAX), scan->turns), 1);
    scan->readers = allocate(scan->reader_count, sizeof *scan->readers);
    for (size_t i = 0; i < scan->reader_count; i++) {
        struct reader *const reader = &scan->readers[i];
        reader->scan = scan;
        reader->first_turn = i;
        database_init(&reader->database, database->path, database->options);
        reader->rows =
            database_select(&reader->database, table, columns, "WHERE rowid BETWEEN ? AND ?");
        sem_init(&reader->filled, 0, 0);
        sem_init(&reader->emptied, 0, SLOTS);
        if (pthread_create(&reader->thread, NULL, read_turns, reader) != 0)
            out_of_resources("cannot start a thread");
    }
    return scan;
}

static void end_scan(struct table_scan *scan) {
    for (size_t i = 0; i < scan->reader_count; i++) {
        struct reader *const reader = &scan->readers[i];
        pthread_join(reader->thread, NULL);
        if (reader->database.has_failed && !scan->database->has_failed) {
            scan->database->failure = reader->database.failure;
            scan->database->has_failed = true;
        }
        sqlite3_finalize(reader->rows);
        database_finish(&reader->database);
        sem_destroy(&reader->filled);
        sem_destroy(&reader->emptied);
    }
    free(scan->readers);
    free(scan);
}

const struct scanned_row *table_scan_next(struct table_scan *scan) {
    while (scan && (!scan->slot || scan->next == scan->slot->count)) {
        if (scan->slot) {
            database_count_rows(scan->database, scan->slot->count);
            struct reader *const owner = &scan->readers[scan->turn % scan->reader_count];
            scan->turn += scan->slot->ends_turn;
            sem_post(&owner->emptied);
        }
        if (scan->turn == scan->turns) {
            end_scan(scan);
            return NULL;
        }
        struct reader *const reader = &scan->readers[scan->turn % scan->reader_count];
        wait_for(&reader->filled);
        scan->slot = &reader->slots[reader->consumed++ % SLOTS];
        scan->next = 0;
    }
    return scan ? &scan->slot->rows[scan->next++] : NULL;
}
