/* What rows and frames are called, in the formats that people read. */
#ifndef UM_OUTPUT_REPORT_LABELS_H
#define UM_OUTPUT_REPORT_LABELS_H

#include "analyze/output/report/report.h"

/* A frame's location without its folders; empty for 0. */
const char *short_location(const struct profile *profile, uint32_t location);

/* What marks a frame that was not recorded but worked out; NULL for any other. */
const char *inference_mark(const struct frame *frame);

/* Appends what a row is in one dimension, for people; "(unattributed)" where it has no owner there.
 */
void buffer_add_label(struct buffer *out, const struct view *view, const struct row_key *key,
                      enum dimension dimension);

/* The labels of a row in the view's dimensions from `first` on, joined. */
void buffer_add_labels(struct buffer *out, const struct view *view, const struct row_key *key,
                       size_t first, const struct presentation *presentation);

/* The metric that best shows how a row differs between ranks. */
enum metric telling_metric(const struct view *view, const struct metrics *metrics);

#endif
