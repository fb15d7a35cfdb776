#include "analyze/diff/threshold.h"

#include "lib/format/quantity.h"

#include <stddef.h>

enum { MILLION = 1000000 };

#define TIME_UNITS                                                                                 \
    {"ns", 1}, {"us", 1000}, {"µs", 1000}, {"ms", MILLION}, {"s", 1000000000}, {"m", 60000000000}, \
        {"min", 60000000000}, {"h", 3600000000000}, {                                              \
        NULL, 0                                                                                    \
    }

bool duration_parse(const char *text, uint64_t *nanoseconds) {
    static const struct um_unit units[] = {{"", 1000000000}, TIME_UNITS};
    return um_quantity_parse(text, units, nanoseconds);
}

bool threshold_parse(struct threshold *threshold, enum metric metric, const char *text,
                     struct failure *failure) {
    static const struct um_unit percent[] = {{"%", MILLION / 100}, {NULL, 0}};
    static const struct um_unit counts[] = {{"", 1}, {"k", 1000}, {"M", MILLION}, {NULL, 0}};
    static const struct um_unit times[] = {{"", 1}, TIME_UNITS};
    static const char *const examples[] = {
        [UNIT_BYTES] = "64MiB", [UNIT_COUNT] = "1000", [UNIT_NANOSECONDS] = "50ms"};
    *threshold = (struct threshold){.metric = metric, .text = text};
    threshold->is_relative = um_quantity_parse(text, percent, &threshold->limit);
    const enum unit unit = limited_unit(metric);
    return threshold->is_relative ||
           (unit == UNIT_BYTES ? um_size_parse(text, &threshold->limit)
                               : um_quantity_parse(text, unit == UNIT_COUNT ? counts : times,
                                                   &threshold->limit)) ||
           FAIL(failure, "--fail-above: '%s' is not a limit for %s, such as 10%% or %s", text,
                limited_name(metric), examples[unit]);
}

bool threshold_is_passed(const struct threshold *threshold, uint64_t before, uint64_t after) {
    const unsigned __int128 growth = after > before ? after - before : 0;
    return threshold->is_relative ? growth * MILLION > (unsigned __int128)before * threshold->limit
                                  : growth > threshold->limit;
}
