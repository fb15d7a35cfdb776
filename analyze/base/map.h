/* A hash map from integers to non-zero integers or pointers. Zeroed is empty. */
#ifndef UM_BASE_MAP_H
#define UM_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

union map_value {
    uint64_t number;
    void *pointer;
};

struct map_slot {
    uint64_t key;
    union map_value value; /* zero in an empty slot */
};

struct map {
    struct map_slot *slots;
    size_t capacity;
    size_t count;
};

static inline uint64_t hash_integer(uint64_t key) {
    const unsigned __int128 product = (unsigned __int128)key * 0x9e3779b97f4a7c15U;
    return (uint64_t)(product >> 64) ^ __builtin_bswap64((uint64_t)product);
}

/* Zero where the key is absent. */
static inline union map_value map_get(const struct map *map, uint64_t key) {
    if (map->count == 0)
        return (union map_value){0};
    for (size_t i = hash_integer(key);; i++) {
        const struct map_slot *const slot = &map->slots[i & (map->capacity - 1)];
        if (slot->key == key || slot->value.number == 0)
            return slot->value;
    }
}

/* The first used slot at or after `index`, or NULL. */
const struct map_slot *map_slot_from(const struct map *map, size_t index);
#define MAP_EACH(slot, map)                                           \
    for (const struct map_slot *(slot) = map_slot_from(map, 0); slot; \
         (slot) = map_slot_from(map, (size_t)((slot) - (map)->slots) + 1))

void map_put_number(struct map *map, uint64_t key, uint64_t number);

/* Puts a number that is not 0, and returns what was there. */
uint64_t map_exchange(struct map *map, uint64_t key, uint64_t number);

void map_put_pointer(struct map *map, uint64_t key, void *pointer);

/* The key's pointer. Where there is none, it first gets `size` zeroed bytes from allocate. */
void *map_ensure(struct map *map, uint64_t key, size_t size);

void map_remove(struct map *map, uint64_t key);
void map_finish(struct map *map);

/* Calls `destroy` on every pointer first. */
void map_finish_with(struct map *map, void (*destroy)(void *));

#endif
