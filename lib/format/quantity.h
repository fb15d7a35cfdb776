/* Sizes as people type them in options: "4096", "64MiB", "1.5 G". */
#ifndef UM_FORMAT_QUANTITY_H
#define UM_FORMAT_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

struct um_unit {
    const char *suffix; /* compared without case; NULL ends a table */
    uint64_t scale;
};

/* Parses a decimal number and one of the units, whatever the locale. */
bool um_quantity_parse(const char *text, const struct um_unit *units, uint64_t *value);

/* K, M, G, T and KiB to TiB are powers of 1024; KB to TB are powers of 1000. */
bool um_size_parse(const char *text, uint64_t *bytes);

#endif
