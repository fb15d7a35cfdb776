/* Reads a large table of integers, and gives its rows in their stored order. */
#ifndef UM_INPUT_SQLITE_TABLE_SCAN_H
#define UM_INPUT_SQLITE_TABLE_SCAN_H

#include "analyze/input/sqlite/database.h"
#include "analyze/input/sqlite/table_pages.h"

static inline bool is_null(const struct scanned_row *row, unsigned column) {
    return row->nulls >> column & 1;
}

struct table_scan;

/* `columns` is as for database_select, without rowid. An absent table gives NULL, which has no
 * rows. */
struct table_scan *table_scan_begin(struct database *database, const char *table,
                                    const char *columns);

/* The next row, or NULL after the last, which also ends the scan. */
const struct scanned_row *table_scan_next(struct table_scan *scan);

#endif
