#include "analyze/model/relation.h"

#include "lib/format/varint.h"

#include <stdlib.h>
#include <string.h>

enum { PACKED_MAX = (VALUE_COLUMNS_MAX + 1) * UM_VARINT_MAX };

void relation_init(struct relation *relation, const struct schema *schema) {
    *relation = (struct relation){.schema = schema, .keys.key_size = schema->key_size};
}

static uint8_t *outside_bytes(const struct packed_values *packed) {
    uint8_t *pointer = NULL;
    if (packed->is_pointer)
        memcpy(&pointer, packed->bytes, sizeof pointer);
    return pointer;
}

void relation_finish(struct relation *relation) {
    for (size_t i = 0; i < relation->values.count; i++)
        free(outside_bytes(&relation->values.items[i]));
    free(relation->values.items);
    interner_finish(&relation->keys);
    relation_init(relation, relation->schema);
}

static void pack(struct packed_values *packed, const uint64_t *values, size_t count) {
    uint64_t present = 0;
    for (size_t i = 0; i < count; i++)
        present |= (uint64_t)(values[i] != 0) << i;
    uint8_t bytes[PACKED_MAX];
    uint8_t *end = um_varint_put(bytes, present);
    for (; present; present &= present - 1)
        end = um_varint_put(end, values[__builtin_ctzll(present)]);

    const size_t size = (size_t)(end - bytes);
    if (!packed->is_pointer && size <= sizeof packed->bytes) {
        memcpy(packed->bytes, bytes, size);
        return;
    }
    void *const outside = memcpy(reallocate(outside_bytes(packed), size, 1), bytes, size);
    memcpy(packed->bytes, &outside, sizeof outside);
    packed->is_pointer = true;
}

void relation_values(const struct relation *relation, uint32_t id, void *values) {
    const struct packed_values *const packed = &relation->values.items[id - 1];
    const uint8_t *const bytes = packed->is_pointer ? outside_bytes(packed) : packed->bytes;
    struct um_cursor in = {bytes, bytes + (packed->is_pointer ? PACKED_MAX : sizeof packed->bytes),
                           false};
    memset(values, 0, relation->schema->values_size);
    for (uint64_t present = um_varint_get(&in); present; present &= present - 1)
        ((uint64_t *)values)[__builtin_ctzll(present)] = um_varint_get(&in);
}

static uint64_t merge(enum merge how, uint64_t a, uint64_t b) {
    return how == MERGE_MAX ? MAX(a, b) : how == MERGE_MIN ? MIN(a, b) : a | b;
}

uint32_t relation_add(struct relation *relation, const void *key, const void *values) {
    const uint32_t id = interner_add(&relation->keys, key);
    const size_t count = MIN(relation->schema->values_size / sizeof(uint64_t), VALUE_COLUMNS_MAX);
    if (count == 0)
        return id;
    uint64_t merged[VALUE_COLUMNS_MAX];
    if (id > relation->values.count) {
        VECTOR_PUSH(&relation->values, (struct packed_values){0});
        memcpy(merged, values, relation->schema->values_size);
    } else {
        relation_values(relation, id, merged);
        for (size_t i = 0; i < count; i++) {
            const uint64_t value = ((const uint64_t *)values)[i];
            const enum merge how = relation->schema->merges[i];
            merged[i] = how == MERGE_SUM ? merged[i] + value : merge(how, merged[i], value);
        }
    }
    pack(&relation->values.items[id - 1], merged, count);
    return id;
}
