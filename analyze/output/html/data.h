/* The page's data, as members of one JSON object; types.js describes them. Each part has a limit
 * in bytes, and together they keep the page under 5 MB. */
#ifndef UM_OUTPUT_HTML_DATA_H
#define UM_OUTPUT_HTML_DATA_H

#include "analyze/output/timeline/time_axis.h"

/* A JSON string, shortened to `width` columns. Null for NULL. */
void add_short_string(struct buffer *out, const char *text, size_t width);

/* A comma, unless an array or object has just been opened. */
void add_separator(struct buffer *out);

void add_tables(struct buffer *out, const struct report *report, const struct view *allocations);

/* It comes last, as its maps take the room that is left in `out`. */
void add_timeline(struct buffer *out, const struct report *report, const struct view *allocations,
                  const struct findings *findings, const struct recording *recording);

#endif
