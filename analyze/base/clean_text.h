/* Users' text, made safe to show. */
#ifndef UM_BASE_CLEAN_TEXT_H
#define UM_BASE_CLEAN_TEXT_H

#include "analyze/base/buffer.h"

/* The length of the valid UTF-8 character at `text`, or 0; its code point goes to `code`. */
size_t utf8_decode(const char *text, size_t length, uint32_t *code);

/* Appends text as valid UTF-8 without NULs: other bytes become \xNN. Every string in a profile
 * has been through this. */
void buffer_add_utf8(struct buffer *out, const char *text, size_t length);

/* Also escapes control and bidirectional characters, for terminals. */
void buffer_add_printable(struct buffer *out, const char *string);

/* Likewise, but keeps newlines and tabs, for formats that can quote them. */
void buffer_add_lines(struct buffer *out, const char *string);

/* Appends a JSON string with its quotes. It is also safe inside an HTML script element. */
void buffer_add_json(struct buffer *out, const char *utf8);

#endif
