/* The main table of the text report, and the ones that follow it. */
#ifndef UM_OUTPUT_TEXT_ROWS_H
#define UM_OUTPUT_TEXT_ROWS_H

#include "analyze/output/text_table.h"

/* Appends what a row is in one dimension, for people; "(unattributed)" where it has no owner there.
 */
void buffer_add_label(struct buffer *out, const struct view *view, const struct row_key *key,
                      enum dimension dimension);

/* The labels of a row in the view's dimensions from `first` on, joined. */
void buffer_add_labels(struct buffer *out, const struct view *view, const struct row_key *key,
                       size_t first, const struct presentation *presentation);

/* The metric that best shows how a row differs between ranks. */
enum metric telling_metric(const struct view *view, const struct metrics *metrics);

size_t rows_shown(const struct report *report);

/* One row for all that are not shown, with `name_columns` cells; returns their sum. */
struct metrics add_rest_row(struct text_table *table, const struct report *report,
                            size_t name_columns);

void write_rows(FILE *out, const struct report *report);
void write_region_tree(FILE *out, const struct report *report);
void write_rank_spread(FILE *out, const struct report *report);
void write_residency(FILE *out, const struct report *report);

#endif
