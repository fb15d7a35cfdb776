#include "analyze/base/map.h"

#include "analyze/base/memory.h"

#include <stdlib.h>

static struct map_slot *find_slot(const struct map *map, uint64_t key) {
    for (size_t i = hash_integer(key);; i++) {
        struct map_slot *const slot = &map->slots[i & (map->capacity - 1)];
        if (slot->key == key || slot->value.number == 0)
            return slot;
    }
}

static void grow(struct map *map) {
    const struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 8;
    map->slots = allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].value.number != 0)
            *find_slot(map, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

static inline union map_value put(struct map *map, uint64_t key, union map_value value) {
    if (2 * map->count >= map->capacity)
        grow(map);
    struct map_slot *const slot = find_slot(map, key);
    const union map_value old = slot->value;
    map->count += old.number == 0;
    *slot = (struct map_slot){key, value};
    return old;
}

const struct map_slot *map_slot_from(const struct map *map, size_t index) {
    while (index < map->capacity && map->slots[index].value.number == 0)
        index++;
    return index < map->capacity ? &map->slots[index] : NULL;
}

void map_put_number(struct map *map, uint64_t key, uint64_t number) {
    if (number == 0)
        map_remove(map, key);
    else
        put(map, key, (union map_value){.number = number});
}

uint64_t map_exchange(struct map *map, uint64_t key, uint64_t number) {
    return put(map, key, (union map_value){.number = number}).number;
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer) {
    put(map, key, (union map_value){.pointer = pointer});
}

void *map_ensure(struct map *map, uint64_t key, size_t size) {
    void *pointer = map_get(map, key).pointer;
    if (!pointer) {
        pointer = allocate(1, size);
        map_put_pointer(map, key, pointer);
    }
    return pointer;
}

void map_remove(struct map *map, uint64_t key) {
    if (map_get(map, key).number == 0)
        return;
    const size_t mask = map->capacity - 1;
    size_t hole = (size_t)(find_slot(map, key) - map->slots);
    /* Entries that probed past the hole move back into it, so no tombstones are needed. */
    for (size_t i = (hole + 1) & mask; map->slots[i].value.number != 0; i = (i + 1) & mask) {
        const size_t home = hash_integer(map->slots[i].key) & mask;
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->slots[hole] = map->slots[i];
            hole = i;
        }
    }
    map->slots[hole] = (struct map_slot){0};
    map->count--;
}

void map_finish(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}

void map_finish_with(struct map *map, void (*destroy)(void *)) {
    MAP_EACH (slot, map) {
        destroy(slot->value.pointer);
    }
    map_finish(map);
}
