#ifndef UM_BASE_HASH_H
#define UM_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Folds a value into a hash. Strong enough that equal 64-bit hashes stand for equal inputs. */
static inline uint64_t um_hash_add(uint64_t hash, uint64_t value) {
    const __uint128_t product =
        (__uint128_t)(hash ^ value ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + (hash << 23 | hash >> 41);
}

static inline uint64_t um_hash_bytes(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = data;
    hash = um_hash_add(hash, size);
    uint64_t word = 0;
    if (size < sizeof word) {
        for (size_t i = 0; i < size; i++)
            word = word << 8 | bytes[i];
        return um_hash_add(hash, word);
    }
    const unsigned char *const last = bytes + size - sizeof word;
    for (; bytes < last; bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = um_hash_add(hash, word);
    }
    memcpy(&word, last, sizeof word);
    return um_hash_add(hash, word);
}

#endif
