#ifndef UM_BASE_HEX_H
#define UM_BASE_HEX_H

#include <stddef.h>

/* `out` has room for 2 * size + 1 characters. */
static inline void um_hex(const void *data, size_t size, char *out) {
    for (const unsigned char *byte = data; size-- > 0; byte++) {
        *out++ = "0123456789abcdef"[*byte >> 4];
        *out++ = "0123456789abcdef"[*byte & 15];
    }
    *out = '\0';
}

#endif
