/* Strings of a bounded size for the page's data. */
#ifndef UM_OUTPUT_HTML_STRINGS_H
#define UM_OUTPUT_HTML_STRINGS_H

#include "analyze/base/buffer.h"

/* Cuts off what lies past `width` columns. */
void add_clipped_string(struct buffer *out, const char *text, size_t width);

/* A JSON string, shortened to `width` columns. Null for NULL. */
void add_short_string(struct buffer *out, const char *text, size_t width);

/* A comma, unless an array or object has just been opened. */
void add_separator(struct buffer *out);

#endif
