#include "analyze/base/json_writer.h"

#include "analyze/base/clean_text.h"

struct buffer *json_value(struct json *json, const char *key) {
    if (json->needs_comma)
        buffer_append(&json->text, ", ", json->is_spaced && !json->line_break ? 2 : 1);
    if (json->line_break)
        buffer_add(&json->text, json->line_break);
    if (key) {
        buffer_add_json(&json->text, key);
        buffer_append(&json->text, ": ", json->is_spaced ? 2 : 1);
    }
    json->needs_comma = true;
    json->line_break = NULL;
    return &json->text;
}

static void open_with(struct json *json, const char *key, const char *bracket) {
    buffer_add(json_value(json, key), bracket);
    json->needs_comma = false;
}

static void close_with(struct json *json, const char *bracket) {
    buffer_add(&json->text, bracket);
    json->needs_comma = true;
}

void json_open_object(struct json *json, const char *key) {
    open_with(json, key, "{");
}

void json_close_object(struct json *json) {
    close_with(json, "}");
}

void json_open_array(struct json *json, const char *key) {
    open_with(json, key, "[");
}

void json_close_array(struct json *json) {
    close_with(json, "]");
}

void json_string(struct json *json, const char *key, const char *utf8) {
    if (utf8)
        buffer_add_json(json_value(json, key), utf8);
    else
        json_null(json, key);
}

void json_number(struct json *json, const char *key, uint64_t number) {
    buffer_add_number(json_value(json, key), number);
}

void json_number_or_null(struct json *json, const char *key, bool is_known, uint64_t number) {
    if (is_known)
        json_number(json, key, number);
    else
        json_null(json, key);
}

void json_bool(struct json *json, const char *key, bool value) {
    buffer_add(json_value(json, key), value ? "true" : "false");
}

void json_null(struct json *json, const char *key) {
    buffer_add(json_value(json, key), "null");
}
