/* Pieces of the JSON report, for formats that embed it. */
#ifndef UM_OUTPUT_JSON_JSON_H
#define UM_OUTPUT_JSON_JSON_H

#include "analyze/output/report/report.h"

/* A JSON string, or null for NULL. */
void json_add_string(struct buffer *out, const char *string);

/* Members of an object, without its braces. */
void json_add_metrics(struct buffer *out, const struct metrics *metrics);
void json_add_row(struct buffer *out, const struct report *report, const struct view *view,
                  size_t row);

/* The members that name a row, each followed by a comma. */
void json_add_row_key(struct buffer *out, const struct report *report, const struct view *view,
                      size_t row);

/* Whole values. */
void json_add_saving(struct buffer *out, const struct saving *saving);
void json_add_coverage(struct buffer *out, const struct coverage *coverage);
void json_add_settings(struct buffer *out, const struct profile *profile, enum table table);
void json_add_region(struct buffer *out, const struct profile *profile, uint32_t region);

#endif
