/* Figures as people read them. The results are values, for use as `bytes_text(n).text`. */
#ifndef UM_BASE_UNITS_H
#define UM_BASE_UNITS_H

#include "analyze/base/memory.h"

#include <stdint.h>

struct figure {
    char text[32];
};

struct figure bytes_text(uint64_t bytes);          /* "0", "512 B", "17.6 GiB" */
struct figure duration_text(uint64_t nanoseconds); /* "0", "850 ms", "5.7 s" */
struct figure count_text(uint64_t count);          /* "375", "1.9k", "211k" */
struct figure grouped_text(uint64_t count);        /* "1,355" */

struct figure times_text(uint64_t count); /* "once", "1,355 times" */

static inline double percent_of(uint64_t part, uint64_t whole) {
    return MIN(100 * (double)part / (double)MAX(whole, 1), 100);
}

#endif
