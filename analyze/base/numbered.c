#include "analyze/base/numbered.h"

#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The end of the digits that follow `lead` other characters, or `at` where there are none. */
static const char *past_digits(const char *at, size_t lead, const char *digits) {
    const size_t length = strspn(at + lead, digits);
    return length ? at + lead + length : at;
}

static const char *past_number(const char *at) {
    if (at[0] == '0' && at[1] == 'x' && past_digits(at, 2, DIGITS "abcdefABCDEF") != at)
        return past_digits(at, 2, DIGITS "abcdefABCDEF");
    at = past_digits(at, 0, DIGITS);
    if (*at == '.')
        at = past_digits(at, 1, DIGITS);
    if ((*at == 'e' || *at == 'E') && (at[1] == '-' || at[1] == '+'))
        at = past_digits(at, 2, DIGITS);
    return at;
}

void buffer_add_without_numbers(struct buffer *out, const char *name) {
    while (*name) {
        const char *const number = name + strcspn(name, DIGITS);
        const char *const end = *number ? past_number(number) : number;
        const bool is_number = *number && !is_letter(*end);
        buffer_append(out, name, (size_t)((is_number ? number : end) - name));
        buffer_add(out, is_number ? "#" : "");
        name = end;
    }
}
