/* A table of distinct keys, each with integers that merge when the key is added again.
 * Every merge is commutative, so profiles combine in any order to the same result. */
#ifndef UM_MODEL_RELATION_H
#define UM_MODEL_RELATION_H

#include "analyze/base/interner.h"

enum { KEY_COLUMNS_MAX = 12, VALUE_COLUMNS_MAX = 32 };
enum merge { MERGE_SUM, MERGE_MAX, MERGE_MIN, MERGE_OR };

/* Keys are structs of uint32_t, and values structs of uint64_t. */
struct schema {
    size_t key_size;
    size_t values_size;
    uint8_t references[KEY_COLUMNS_MAX]; /* what each key column is an id of; see profile.h */
    uint8_t merges[VALUE_COLUMNS_MAX];
    uint16_t required; /* a bit for each key column that is never 0 */
};

/* Most values are zero or small, and a run can have millions of rows, so they are kept packed. */
struct packed_values {
    uint8_t bytes[15];
    uint8_t is_pointer;
};

struct relation {
    const struct schema *schema;
    struct interner keys;
    VECTOR(struct packed_values) values;
};

void relation_init(struct relation *relation, const struct schema *schema);
void relation_finish(struct relation *relation);

/* Returns the row's id, counting from 1. `values` is NULL where the schema has none. */
uint32_t relation_add(struct relation *relation, const void *key, const void *values);
void relation_values(const struct relation *relation, uint32_t id, void *values);

static inline uint32_t relation_count(const struct relation *relation) {
    return interner_count(&relation->keys);
}

static inline const void *relation_key(const struct relation *relation, uint32_t id) {
    return interner_key(&relation->keys, id);
}

#endif
