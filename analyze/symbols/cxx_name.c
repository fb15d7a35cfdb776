#include "analyze/symbols/cxx_name.h"

#include "analyze/base/strings.h"

#include <ctype.h>

static const char anonymous[] = "(anonymous namespace)::";

/* The length of "operator<<" or the like at `at`, whose symbols are not brackets; else 0. */
static size_t operator_length(const char *name, const char *at) {
    static const char word[] = "operator";
    if (*at != 'o' || !has_prefix(at, word) ||
        (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
        return 0;
    const char *const symbol = at + strlen(word);
    if (has_prefix(symbol, "()"))
        return strlen(word) + 2;
    const size_t length = *symbol == ' ' ? 1 : strspn(symbol, "<>=-");
    return strlen(word) + length + (length > 0 && symbol[length] == ' ');
}

void buffer_add_function_name(struct buffer *out, const char *function) {
    const size_t start = out->size;
    unsigned angles = 0;
    unsigned parentheses = 0;
    bool is_past_parameters = false;
    for (const char *at = function; *at; at++) {
        const size_t operator_size = parentheses ? 0 : operator_length(function, at);
        if (operator_size > 0) {
            buffer_append(out, at, operator_size);
            at += operator_size - 1;
        } else if (*at == '(' && has_prefix(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (*at == '(' && angles == 0) {
            parentheses++;
        } else if (parentheses > 0) {
            parentheses -= *at == ')';
            is_past_parameters = true;
        } else if (*at == ' ' && angles == 0) {
            /* What came before was a return type, unless a qualifier or clone suffix follows. */
            if (is_past_parameters)
                at += strcspn(at + 1, ":");
            else
                buffer_truncate(out, start);
        } else {
            angles += *at == '<';
            angles -= *at == '>' && angles > 0;
            buffer_append(out, at, 1);
        }
    }
    if (out->size == start)
        buffer_add(out, function);
}

static void add_pruned(struct buffer *out, const char *name, unsigned depth, const char *gap) {
    unsigned angles = 0;
    for (const char *at = name; *at; at++) {
        const size_t operator_size = operator_length(name, at);
        const size_t size = operator_size ? operator_size : 1;
        if (*at == '<' && ++angles == depth + 1)
            buffer_add(out, gap);
        if (angles <= depth)
            buffer_append(out, at, size);
        angles -= *at == '>' && angles > 0;
        at += size - 1;
    }
}

void buffer_add_pruned_name(struct buffer *out, const char *name, unsigned depth) {
    add_pruned(out, name, depth, "<…>");
}

void buffer_add_bare_name(struct buffer *out, const char *function) {
    struct buffer name = {0};
    buffer_add_function_name(&name, function);
    add_pruned(out, buffer_string(&name), 0, "");
    buffer_finish(&name);
}

bool is_function_signature(const char *name) {
    const char *const parenthesis = strrchr(name, '(');
    return parenthesis && parenthesis > name && parenthesis[-1] != ' ' &&
           (has_suffix(name, ")") || has_suffix(name, ") const") || strstr(name, ") [clone "));
}
