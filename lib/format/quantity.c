#include "lib/format/quantity.h"

#include <stddef.h>
#include <strings.h>

bool um_quantity_parse(const char *text, const struct um_unit *units, uint64_t *value) {
    uint64_t digits = 0;
    uint64_t divisor = 1;
    size_t digit_count = 0;
    bool is_fraction = false;
    while (*text == ' ')
        text++;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !is_fraction); text++) {
        if (*text == '.') {
            is_fraction = true;
            continue;
        }
        if (++digit_count > 19)
            return false;
        digits = digits * 10 + (uint64_t)(*text - '0');
        divisor *= is_fraction ? 10 : 1;
    }
    while (*text == ' ')
        text++;
    for (; digit_count > 0 && units->suffix; units++) {
        if (strcasecmp(text, units->suffix) == 0) {
            const unsigned __int128 scaled = (unsigned __int128)digits * units->scale / divisor;
            *value = (uint64_t)scaled;
            return scaled <= UINT64_MAX;
        }
    }
    return false;
}

bool um_size_parse(const char *text, uint64_t *bytes) {
    static const struct um_unit units[] = {
        {"", 1},
        {"B", 1},
        {"K", 1ULL << 10},
        {"KiB", 1ULL << 10},
        {"KB", 1000},
        {"M", 1ULL << 20},
        {"MiB", 1ULL << 20},
        {"MB", 1000000},
        {"G", 1ULL << 30},
        {"GiB", 1ULL << 30},
        {"GB", 1000000000},
        {"T", 1ULL << 40},
        {"TiB", 1ULL << 40},
        {"TB", 1000000000000},
        {NULL, 0},
    };
    return um_quantity_parse(text, units, bytes);
}
