#ifndef UM_BASE_NUMBERS_H
#define UM_BASE_NUMBERS_H

#include <stdint.h>

static inline uint64_t distance(uint64_t a, uint64_t b) {
    return a > b ? a - b : b - a;
}

#endif
