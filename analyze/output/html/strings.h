/* Strings of a bounded size for the page's data. */
#ifndef UM_OUTPUT_HTML_STRINGS_H
#define UM_OUTPUT_HTML_STRINGS_H

#include "analyze/base/json_writer.h"

/* Cuts off what lies past `width` columns. */
void add_clipped_string(struct json *out, const char *key, const char *text, size_t width);

/* A JSON string, shortened to `width` columns. Null for NULL. */
void add_short_string(struct json *out, const char *key, const char *text, size_t width);

#endif
