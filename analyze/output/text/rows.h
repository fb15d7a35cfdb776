/* The main table of the text report, and the ones that follow it. */
#ifndef UM_OUTPUT_TEXT_ROWS_H
#define UM_OUTPUT_TEXT_ROWS_H

#include "analyze/output/text/table.h"

size_t rows_shown(const struct report *report);

/* One row for all that are not shown, with `name_columns` cells; returns their sum. */
struct metrics add_rest_row(struct text_table *table, const struct report *report,
                            size_t name_columns);

void write_rows(FILE *out, const struct report *report);
void write_rank_spread(FILE *out, const struct report *report);
void write_residency(FILE *out, const struct report *report);

#endif
