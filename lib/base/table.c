#include "lib/base/table.h"

#include "lib/base/shield.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16 };

static uint64_t *entry_at(const struct um_table *table, size_t index) {
    return (uint64_t *)(table->entries + index * table->entry_size);
}

static size_t index_of(const struct um_table *table, const void *entry) {
    return (uint32_t)((const unsigned char *)entry - table->entries) / (uint32_t)table->entry_size;
}

static size_t home_of(const struct um_table *table, uint64_t key) {
    return key * 0x9e3779b97f4a7c15 >> (__builtin_clzll(table->capacity) + 1);
}

/* The entry with this key, or the empty one where it belongs. */
static uint64_t *probe(const struct um_table *table, uint64_t key) {
    for (size_t index = home_of(table, key);; index = (index + 1) & (table->capacity - 1)) {
        uint64_t *const entry = entry_at(table, index);
        if (*entry == key || *entry == 0)
            return entry;
    }
}

void *um_table_find(const struct um_table *table, uint64_t key) {
    uint64_t *const entry = table->count ? probe(table, key) : NULL;
    return entry && *entry ? entry : NULL;
}

static void grow(struct um_table *table) {
    struct um_table larger = *table;
    larger.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    if (larger.capacity * larger.entry_size > UINT32_MAX)
        return;
    struct um_shield shield;
    um_shield_raise(&shield);
    larger.entries = calloc(larger.capacity, larger.entry_size);
    if (larger.entries) {
        for (const uint64_t *entry = NULL; (entry = um_table_next(table, entry));)
            memcpy(probe(&larger, *entry), entry, table->entry_size);
        free(table->entries);
        *table = larger;
    }
    um_shield_lower(&shield);
}

void *um_table_put(struct um_table *table, uint64_t key) {
    if (2 * table->count >= table->capacity)
        grow(table);
    if (key == 0 || table->count + 1 >= table->capacity)
        return NULL;
    uint64_t *const entry = probe(table, key);
    table->count += *entry == 0;
    *entry = key;
    return entry;
}

/* Moves later entries back into the gap, since a search stops at the first empty entry. */
void um_table_remove(struct um_table *table, void *entry) {
    const size_t mask = table->capacity - 1;
    size_t gap = index_of(table, entry);
    for (size_t index = (gap + 1) & mask; *entry_at(table, index); index = (index + 1) & mask) {
        const size_t home = home_of(table, *entry_at(table, index));
        if (((index - home) & mask) >= ((index - gap) & mask)) {
            memcpy(entry_at(table, gap), entry_at(table, index), table->entry_size);
            gap = index;
        }
    }
    memset(entry_at(table, gap), 0, table->entry_size);
    table->count--;
}

void *um_table_next(const struct um_table *table, const void *entry) {
    for (size_t index = entry ? index_of(table, entry) + 1 : 0; index < table->capacity; index++) {
        if (*entry_at(table, index))
            return entry_at(table, index);
    }
    return NULL;
}

uint64_t *um_table_keys_of(const struct um_table *table, size_t offset, const void *owner,
                           size_t *count) {
    uint64_t *const keys = malloc((table->count + 1) * sizeof *keys);
    *count = 0;
    for (const uint64_t *entry = NULL; keys && (entry = um_table_next(table, entry));) {
        if (*(const void *const *)((const char *)entry + offset) == owner)
            keys[(*count)++] = *entry;
    }
    return keys;
}

void um_table_finish(struct um_table *table) {
    free(table->entries);
    *table = (struct um_table){.entry_size = table->entry_size};
}
