#include "analyze/owners/history.h"

enum { NEAR_SEARCHED = 256 };

static uint64_t grain_of(uint64_t address) {
    return address - address % GRAIN_SIZE;
}

static bool has_used_instance(const struct allocation_map *map, uint64_t base, uint64_t end) {
    for (const struct instance *other; (other = instance_overlapping(&map->live, base, end));
         base = other->end) {
        if (other->has_history || has_used_instance(map, base, other->base))
            return true;
    }
    return false;
}

/* A grain that a neighbour is using keeps its history. */
void history_start(struct allocation_map *map, struct instance *root) {
    if (root->kind < KIND_INFERRED) {
        const uint64_t first = grain_of(root->base);
        const uint64_t last = grain_of(root->end - 1);
        const uint64_t first_end = range_end(first, GRAIN_SIZE);
        const uint64_t last_end = range_end(last, GRAIN_SIZE);
        const bool shares_first = (first < root->base || root->end < first_end) &&
                                  has_used_instance(map, first, first_end);
        const bool shares_last = root->end < last_end && has_used_instance(map, last, last_end);
        pages_forget(&map->pages, shares_first ? first_end : first, shares_last ? last : last_end);
    }
    root->has_history = true;
}

static bool holds_user(const struct deque *instances, uint64_t base, uint64_t end) {
    for (uint64_t i = instances->head; i < MIN(instances->tail, instances->head + NEAR_SEARCHED);
         i++) {
        const struct instance *const instance = *(struct instance **)deque_at(instances, i);
        if (instance->has_history && instance->base < end && base < instance->end)
            return true;
    }
    return false;
}

static bool is_block_needed(const void *context, uint64_t base) {
    const struct allocation_map *const map = context;
    const uint64_t end = range_end(base, DRIVER_BLOCK_SIZE);
    return instance_overlapping(&map->live, base, end) || holds_user(&map->departed, base, end) ||
           holds_user(&map->upcoming, base, end);
}

void history_end(struct allocation_map *map, struct instance *root) {
    root->has_history = false;
    pages_release(&map->pages, root->base, root->end, is_block_needed, map);
}

void history_discard(struct allocation_map *map, uint64_t base, uint64_t end) {
    pages_forget(&map->pages, grain_of(range_end(base, GRAIN_SIZE - 1)), grain_of(end));
}

struct extent {
    uint64_t base, end;
};

/* An inferred range is still growing, so it counts as its whole block. */
static struct extent share_of_block(const struct instance *root, uint64_t address) {
    const uint64_t base = address - address % DRIVER_BLOCK_SIZE;
    const uint64_t end = range_end(base, DRIVER_BLOCK_SIZE);
    return root->kind == KIND_INFERRED
               ? (struct extent){base, end}
               : (struct extent){MAX(base, root->base), MIN(end, root->end)};
}

static uint64_t *first_touched_bytes(const struct allocation_map *map, struct instance *root) {
    return &accounts_lasting(map->accounts, root, (struct origin){0}, NOTED_FIRST_TOUCH)->bytes;
}

bool history_touch_on_gpu(struct allocation_map *map, struct instance *owner, uint64_t address,
                          uint32_t ordinal, uint64_t time) {
    struct instance *const root = history_begin(map, owner);
    const struct extent share = share_of_block(root, address);
    const enum touch touch = pages_touch_on_gpu(&map->pages, share.base, share.end, ordinal, time);
    if (touch == TOUCH_FIRST)
        *first_touched_bytes(map, root) += share.end - share.base;
    root->has_first_touch |= touch != TOUCH_OF_USED_PAGES;
    return touch != TOUCH_OF_USED_PAGES;
}

void history_disprove_touch(struct allocation_map *map, struct instance *root, uint64_t address) {
    const struct extent share = share_of_block(root, address);
    if (pages_disprove_touch(&map->pages, share.base, share.end)) {
        uint64_t *const bytes = first_touched_bytes(map, root);
        *bytes -= MIN(*bytes, share.end - share.base);
    }
}
