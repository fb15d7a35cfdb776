/* Gives each distinct key an id, counting from 1. Stored keys never move. */
#ifndef UM_BASE_INTERNER_H
#define UM_BASE_INTERNER_H

#include "analyze/base/memory.h"

#include <stdint.h>

/* Zeroed, it is empty and takes strings. Set key_size for keys that are structs without padding. */
struct interner {
    size_t key_size;
    VECTOR(const void *) keys; /* by id - 1 */
    VECTOR(char *) chunks;
    size_t chunk_left;
    char *chunk_next;
    uint32_t *slots;
    size_t slot_count;
};

void interner_finish(struct interner *interner);

uint32_t interner_add(struct interner *interner, const void *key);

/* 0 where the key is absent. */
uint32_t interner_find(const struct interner *interner, const void *key);

static inline uint32_t interner_count(const struct interner *interner) {
    return (uint32_t)interner->keys.count;
}

/* NULL for id 0. */
static inline const void *interner_key(const struct interner *interner, uint32_t id) {
    return id ? interner->keys.items[id - 1] : NULL;
}

#endif
