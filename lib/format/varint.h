/* LEB128 integers and little-endian words. */
#ifndef UM_FORMAT_VARINT_H
#define UM_FORMAT_VARINT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { UM_VARINT_MAX = 10 };

/* Reading past the end gives zeros; a number that the end cuts in two sets is_malformed. */
struct um_cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool is_malformed;
};

static inline uint8_t *um_varint_put(uint8_t *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* Adds a later byte of a number, and returns whether it was the last. The - 1 cancels the
 * continuation bit of the byte before. */
static inline __attribute__((always_inline)) bool um_varint_add(struct um_cursor *in,
                                                                uint64_t *value, unsigned shift) {
    if (in->next == in->end)
        return false;
    const uint64_t byte = *in->next++;
    *value += (byte - 1) << shift;
    return byte < 0x80;
}

static inline __attribute__((always_inline)) uint64_t um_varint_get(struct um_cursor *in) {
    if (in->next >= in->end)
        return 0;
    uint64_t value = *in->next++;
    /* Nearly all numbers have three bytes at most. */
    if (value < 0x80 || um_varint_add(in, &value, 7) || um_varint_add(in, &value, 14))
        return value;
    for (unsigned shift = 21; shift < 64; shift += 7) {
        if (um_varint_add(in, &value, shift))
            return value;
    }
    in->is_malformed = true;
    return 0;
}

static inline uint64_t um_zigzag(uint64_t difference) {
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t um_unzigzag(uint64_t code) {
    return (code >> 1) ^ (0 - (code & 1));
}

static inline void um_word_put(uint8_t *out, uint64_t value, size_t size) {
    for (size_t i = 0; i < size; i++)
        out[i] = (uint8_t)(value >> (8 * i));
}

static inline uint64_t um_word_get(const uint8_t *in, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)in[i] << (8 * i);
    return value;
}

#endif
