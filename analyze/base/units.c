#include "analyze/base/units.h"

#include <inttypes.h>
#include <stdio.h>

static struct figure scaled_text(uint64_t value, double step, const char *const *units) {
    struct figure figure = {"0"};
    if (value == 0)
        return figure;
    double scaled = (double)value;
    for (; scaled >= 999.5 && units[1]; units++)
        scaled /= step;
    const uint64_t tenths =
        scaled < 99.95 ? (uint64_t)(scaled * 10 + 0.5) : (uint64_t)(scaled + 0.5) * 10;
    if (tenths % 10 == 0)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 "%s", tenths / 10, *units);
    else
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%u%s", tenths / 10,
                 (unsigned)(tenths % 10), *units);
    return figure;
}

struct figure bytes_text(uint64_t bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL};
    return scaled_text(bytes, 1024, units);
}

struct figure duration_text(uint64_t nanoseconds) {
    static const char *const units[] = {" ns", " us", " ms", " s", NULL};
    return scaled_text(nanoseconds, 1000, units);
}

struct figure count_text(uint64_t count) {
    static const char *const units[] = {"", "k", "M", "G", "T", NULL};
    return scaled_text(count, 1000, units);
}

struct figure grouped_text(uint64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {""};
    for (int i = 0, out = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            figure.text[out++] = ',';
        figure.text[out++] = digits[i];
    }
    return figure;
}

struct figure times_text(uint64_t count) {
    struct figure figure = {"once"};
    if (count != 1)
        snprintf(figure.text, sizeof figure.text, "%.25s times", grouped_text(count).text);
    return figure;
}
