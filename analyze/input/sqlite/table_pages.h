/* Reads integer rows straight from a table's pages, which takes a sixth of the time that stepping
 * through them does. It stops at anything unusual or damaged, which is left to SQLite.
 * The format is at sqlite.org/fileformat2.html. */
#ifndef UM_INPUT_SQLITE_TABLE_PAGES_H
#define UM_INPUT_SQLITE_TABLE_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCAN_COLUMNS_MAX = 12, STORED_COLUMNS_MAX = 96 };

struct scanned_row {
    uint64_t value[SCAN_COLUMNS_MAX]; /* 0 for NULL */
    uint32_t nulls;
};

struct table_layout {
    uint32_t root_page;
    size_t count;
    /* For each wanted column, its position among the stored ones, or STORED_COLUMNS_MAX for one
     * that is always NULL. */
    uint8_t positions[SCAN_COLUMNS_MAX];
};

struct table_pages;

/* The file stays the caller's. NULL where it has no valid header. */
struct table_pages *table_pages_create(int file, const struct table_layout *layout);
void table_pages_destroy(struct table_pages *pages);

/* The next rows in order of row id; fewer than `capacity` once it has stopped. */
size_t table_pages_read(struct table_pages *pages, struct scanned_row *rows, size_t capacity);

/* Whether it stopped because it had given every row. */
bool table_pages_is_done(const struct table_pages *pages);

#endif
