#include "analyze/base/clean_text.h"

#include <stdbool.h>
#include <string.h>

size_t utf8_decode(const char *text, size_t length, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *const bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    const size_t size = *code >= 0xf0 ? 4 : *code >= 0xe0 ? 3 : 2;
    if (*code < 0xc0 || *code >= 0xf8 || size > length)
        return 0;
    *code &= 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[size] || *code > 0x10ffff || is_surrogate ? 0 : size;
}

static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(struct buffer *out, const char *text, size_t length, bool keep_controls) {
    size_t clean = 0;
    while (clean < length) {
        uint32_t code;
        const size_t size = utf8_decode(text + clean, length - clean, &code);
        if (size > 0 && code != 0 && (keep_controls || !is_control(code))) {
            clean += size;
            continue;
        }
        buffer_append(out, text, clean);
        if (size > 1)
            buffer_printf(out, "\\u%04x", code);
        else if (text[clean] == '\n' || text[clean] == '\t')
            buffer_add(out, text[clean] == '\n' ? "\\n" : "\\t");
        else
            buffer_printf(out, "\\x%02x", (unsigned char)text[clean]);
        clean += size ? size : 1;
        text += clean;
        length -= clean;
        clean = 0;
    }
    buffer_append(out, text, clean);
}

void buffer_add_utf8(struct buffer *out, const char *text, size_t length) {
    add_escaped(out, text, length, true);
}

void buffer_add_printable(struct buffer *out, const char *string) {
    add_escaped(out, string, strlen(string), false);
}

void buffer_add_lines(struct buffer *out, const char *string) {
    while (*string) {
        const size_t length = strcspn(string, "\n\t"), kept = strspn(string + length, "\n\t");
        add_escaped(out, string, length, false);
        buffer_append(out, string + length, kept);
        string += length + kept;
    }
}

static size_t plain_length(const char *text) {
    const unsigned char *at = (const unsigned char *)text;
    while (*at >= ' ' && *at <= '~' && *at != '"' && *at != '\\' && *at != '<')
        at++;
    return (size_t)((const char *)at - text);
}

void buffer_add_json(struct buffer *out, const char *utf8) {
    buffer_add(out, "\"");
    for (const char *const end = utf8 + strlen(utf8); utf8 < end;) {
        const size_t plain = plain_length(utf8);
        buffer_append(out, utf8, plain);
        utf8 += plain;
        if (utf8 == end)
            break;
        uint32_t code;
        const size_t size = utf8_decode(utf8, (size_t)(end - utf8), &code);
        const bool could_be_markup = code == '<' && (utf8[1] == '/' || utf8[1] == '!');
        if (size == 0)
            buffer_printf(out, "\\\\x%02x", (unsigned char)*utf8);
        else if (code == '"' || code == '\\')
            buffer_append(out, (const char[]){'\\', *utf8}, 2);
        else if (is_control(code) || could_be_markup)
            buffer_printf(out, "\\u%04x", code);
        else
            buffer_append(out, utf8, size);
        utf8 += size ? size : 1;
    }
    buffer_add(out, "\"");
}
