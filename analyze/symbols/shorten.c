#include "analyze/symbols/shorten.h"

#include "analyze/base/clean_text.h"
#include "analyze/base/memory.h"
#include "analyze/base/strings.h"
#include "analyze/symbols/cxx_name.h"

#include <ctype.h>
#include <wchar.h>

enum { TEMPLATE_DEPTH_MAX = 4 };

/* The size in bytes of the next character, and its width. */
static size_t next_character(const char *text, size_t *width) {
    uint32_t code;
    const size_t size = utf8_decode(text, strnlen(text, 4), &code);
    const int columns = code < 0x80 ? 1 : wcwidth((wchar_t)code);
    *width = columns < 0 ? 1 : (size_t)columns;
    return MAX(size, 1);
}

size_t text_width(const char *text) {
    size_t total = 0;
    for (size_t width; *text; total += width)
        text += next_character(text, &width);
    return total;
}

size_t text_prefix(const char *text, size_t width) {
    size_t length = 0;
    while (text[length]) {
        size_t columns;
        const size_t size = next_character(text + length, &columns);
        if (columns > width)
            break;
        width -= columns;
        length += size;
    }
    return length;
}

/* Both ends of a name tend to matter: "Kokkos::View::init…[halo]", "exchange…cc:88". */
static void add_with_gap(struct buffer *out, const char *text, size_t width) {
    size_t rest = text_width(text);
    if (rest <= width) {
        buffer_add(out, text);
        return;
    }
    const size_t tail = width > 0 ? (width - 1) / 2 : 0;
    buffer_append(out, text, text_prefix(text, width > 0 ? width - 1 - tail : 0));
    buffer_add(out, "…");
    for (size_t columns; rest > tail; rest -= columns)
        text += next_character(text, &columns);
    buffer_add(out, text);
}

static void add_without_scopes(struct buffer *out, const char *name) {
    size_t word = out->size;
    for (const char *at = name; *at; at++) {
        /* A member means little without its class, so the last scope of a call operator stays. */
        if (has_prefix(at, "::") && out->size > word && !has_prefix(at, "::operator")) {
            buffer_truncate(out, word);
            at++;
            continue;
        }
        buffer_append(out, at, 1);
        if (!isalnum((unsigned char)*at) && *at != '_')
            word = out->size;
    }
}

static void add_template(struct buffer *out, const char *name, size_t width) {
    struct buffer pruned = {0};
    struct buffer unscoped = {0};
    const char *best = name;
    for (unsigned depth = TEMPLATE_DEPTH_MAX + 1; depth-- > 0 && text_width(best) > width;) {
        buffer_truncate(&pruned, 0);
        buffer_truncate(&unscoped, 0);
        buffer_add_pruned_name(&pruned, name, depth);
        add_without_scopes(&unscoped, buffer_string(&pruned));
        best = buffer_string(text_width(buffer_string(&pruned)) <= width ? &pruned : &unscoped);
    }
    add_with_gap(out, best, width);
    buffer_finish(&pruned);
    buffer_finish(&unscoped);
}

/* "solve(pressure)" is more likely a label than a function, and keeps its parentheses. */
static bool has_parameter_types(const char *name) {
    static const char *const signs[] = {"()",   "::",   "*",     "&",      "<",    "(int",
                                        " int", "long", "float", "double", "bool", "char"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *const found = strstr(i < 2 ? name : strchr(name, '('), signs[i]);
        if (found && (strlen(signs[i]) <= 2 || !isalnum((unsigned char)found[strlen(signs[i])])))
            return true;
    }
    return false;
}

void buffer_add_short(struct buffer *out, const char *name, size_t width) {
    struct buffer function = {0};
    struct buffer printable = {0};
    if (is_function_signature(name) && (has_parameter_types(name) || text_width(name) > width))
        buffer_add_function_name(&function, name);
    buffer_add_printable(&printable, function.data ? function.data : name);
    const char *const text = buffer_string(&printable);
    if (strstr(text, "::") || (strchr(text, '<') && strchr(text, '>')))
        add_template(out, text, width);
    else
        add_with_gap(out, text, width);
    buffer_finish(&function);
    buffer_finish(&printable);
}
