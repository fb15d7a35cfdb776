#include "analyze/base/interner.h"

#include "analyze/base/map.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CHUNK_SIZE = 1 << 10, CHUNK_DOUBLINGS = 8, BATCH = 32 };

void interner_finish(struct interner *interner) {
    for (size_t i = 0; i < interner->chunks.count; i++)
        free(interner->chunks.items[i]);
    free(interner->chunks.items);
    free(interner->keys.items);
    free(interner->slots);
    *interner = (struct interner){.key_size = interner->key_size};
}

static size_t size_of(const struct interner *interner, const void *key) {
    return interner->key_size ? interner->key_size : strlen(key) + 1;
}

static uint64_t hash_bytes(const unsigned char *bytes, size_t size) {
    uint64_t hash = size;
    for (uint64_t word; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = hash_integer(hash ^ word);
    }
    uint64_t tail = 0;
    while (size > 0)
        tail = tail << 8 | bytes[--size];
    return hash_integer(hash_integer(hash) ^ tail);
}

static bool is_equal(const struct interner *interner, const void *a, const void *b) {
    return (interner->key_size ? memcmp(a, b, interner->key_size) : strcmp(a, b)) == 0;
}

/* The low bits of a slot hold an id. The high bits hold part of the key's hash, so that most
 * mismatches are found without reading the key. */
static uint32_t id_mask(const struct interner *interner) {
    return (uint32_t)(interner->slot_count - 1);
}

static uint64_t hash_of(const struct interner *interner, const void *key) {
    return hash_bytes(key, size_of(interner, key));
}

static uint32_t *find_slot(const struct interner *interner, const void *key, uint64_t hash,
                           uint32_t *tag) {
    const uint32_t mask = id_mask(interner);
    *tag = (uint32_t)(hash >> 32) & ~mask;
    for (size_t i = hash;; i++) {
        uint32_t *const slot = &interner->slots[i & mask];
        if (*slot == 0 || ((*slot & ~mask) == *tag &&
                           is_equal(interner, interner_key(interner, *slot & mask), key)))
            return slot;
    }
}

/* The keys go back in batches, so that the cache misses of their slots overlap. */
static void grow_slots(struct interner *interner) {
    free(interner->slots);
    interner->slot_count = interner->slot_count ? 2 * interner->slot_count : 16;
    interner->slots = allocate(interner->slot_count, sizeof *interner->slots);
    for (uint32_t first = 1; first <= interner_count(interner); first += BATCH) {
        const uint32_t count = MIN(BATCH, interner_count(interner) - first + 1);
        uint64_t hashes[BATCH];
        for (uint32_t i = 0; i < count; i++) {
            hashes[i] = hash_of(interner, interner_key(interner, first + i));
            __builtin_prefetch(&interner->slots[hashes[i] & id_mask(interner)]);
        }
        for (uint32_t i = 0, tag; i < count; i++) {
            uint32_t *const slot =
                find_slot(interner, interner_key(interner, first + i), hashes[i], &tag);
            *slot = tag | (first + i);
        }
    }
}

static const void *store(struct interner *interner, const void *key) {
    const size_t size = size_of(interner, key);
    if (size > interner->chunk_left) {
        const size_t usual = (size_t)FIRST_CHUNK_SIZE
                             << MIN(interner->chunks.count, CHUNK_DOUBLINGS);
        interner->chunk_left = MAX(size, usual);
        interner->chunk_next = reallocate(NULL, interner->chunk_left, 1);
        VECTOR_PUSH(&interner->chunks, interner->chunk_next);
    }
    const void *const stored = memcpy(interner->chunk_next, key, size);
    interner->chunk_next += size;
    interner->chunk_left -= size;
    return stored;
}

uint32_t interner_add(struct interner *interner, const void *key) {
    if (2 * interner->keys.count >= interner->slot_count)
        grow_slots(interner);
    uint32_t tag;
    uint32_t *const slot = find_slot(interner, key, hash_of(interner, key), &tag);
    if (*slot == 0) {
        const void *const stored = store(interner, key);
        VECTOR_PUSH(&interner->keys, stored);
        *slot = tag | interner_count(interner);
    }
    return *slot & id_mask(interner);
}

uint32_t interner_find(const struct interner *interner, const void *key) {
    uint32_t tag;
    return interner->slot_count
               ? *find_slot(interner, key, hash_of(interner, key), &tag) & id_mask(interner)
               : 0;
}
