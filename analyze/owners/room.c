#include "analyze/owners/room.h"

#include "analyze/model/site.h"

#include <stdlib.h>

static void device_memory_destroy(void *memory) {
    map_finish(&((struct device_memory *)memory)->by_log_stack);
    free(memory);
}

void room_finish(struct room *room) {
    map_finish_with(&room->devices, device_memory_destroy);
}

void room_apply_device_memory(struct room *room, const struct um_device_memory *record) {
    struct device_memory *memory = map_get(&room->devices, record->device).pointer;
    if (!memory) {
        memory = allocate(1, sizeof *memory);
        map_put_pointer(&room->devices, record->device, memory);
    }
    const uint64_t before = map_get(&memory->by_log_stack, record->stack).number;
    const uint64_t after =
        record->is_freed ? before - MIN(before, record->bytes) : before + record->bytes;
    if (after > 0)
        map_put_number(&memory->by_log_stack, record->stack, after);
    else if (before > 0)
        map_remove(&memory->by_log_stack, record->stack);
    memory->bytes += after - before;
    memory->is_ranked = false;
}

/* Between equals, the choice must not depend on the order of the map. */
static void rank_sites(struct accounts *accounts, struct device_memory *memory) {
    struct stacks *const stacks = &accounts->catalog->stacks;
    struct map sums = {0};
    MAP_EACH (slot, &memory->by_log_stack) {
        const struct frame *const site = stacks_site(stacks, (uint32_t)slot->key);
        const uint32_t line = site ? site->location : 0;
        map_put_number(&sums, line, map_get(&sums, line).number + slot->value.number);
    }
    uint64_t best = 0;
    memory->largest_bytes = 0;
    MAP_EACH (slot, &memory->by_log_stack) {
        const struct frame *const site = stacks_site(stacks, (uint32_t)slot->key);
        const uint64_t bytes = map_get(&sums, site ? site->location : 0).number;
        if (bytes > memory->largest_bytes || (bytes == memory->largest_bytes && slot->key < best)) {
            memory->largest_bytes = bytes;
            best = slot->key;
        }
    }
    memory->largest_context = accounts_context(
        accounts, (struct context){.stack = stacks_resolve(stacks, (uint32_t)best)});
    memory->is_ranked = true;
    map_finish(&sums);
}

void room_note_device_memory(struct room *room, struct instance *evicted, uint32_t ordinal) {
    struct device_memory *const memory = map_get(&room->devices, ordinal).pointer;
    if (!memory || memory->bytes == 0)
        return;
    if (!memory->is_ranked)
        rank_sites(room->accounts, memory);
    accounts_note_peak(room->accounts, evicted, (struct origin){0}, FACT_DEVICE_MEMORY,
                       memory->bytes);
    accounts_note_peak(room->accounts, evicted, (struct origin){memory->largest_context, 0},
                       FACT_DEVICE_SITE, memory->largest_bytes);
}
