/* Writes JSON, and places its commas. Each value takes a key, which is NULL outside objects. */
#ifndef UM_BASE_JSON_WRITER_H
#define UM_BASE_JSON_WRITER_H

#include "analyze/base/buffer.h"

#include <stdbool.h>

/* Zeroed is empty and compact. The caller may flush `text` at any point, and finishes it. */
struct json {
    struct buffer text;
    bool is_spaced; /* after commas and colons */
    bool needs_comma;
    const char *line_break;
};

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* Null for NULL. */
void json_string(struct json *json, const char *key, const char *utf8);
void json_number(struct json *json, const char *key, uint64_t number);
void json_number_or_null(struct json *json, const char *key, bool is_known, uint64_t number);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/* Begins a value whose text, which must be JSON, the caller appends to the result. */
struct buffer *json_value(struct json *json, const char *key);

/* Puts `line_break`, a newline and any indent, before the next value and its key. */
static inline void json_break_line(struct json *json, const char *line_break) {
    json->line_break = line_break;
}

#endif
