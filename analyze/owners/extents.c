#include "analyze/owners/extents.h"

#include "analyze/names/limits.h"

#include <stdlib.h>

/* The driver moves 64 KiB at a time, so the parts of less than two of those say nothing. */
enum { DIVISIBLE_BYTES_MIN = 128 << 10 };

struct extent {
    struct range_key key;
    struct range_values values;
};

struct extent_list {
    VECTOR(struct extent) all;
};

static void list_destroy(void *list) {
    free(((struct extent_list *)list)->all.items);
    free(list);
}

void extents_finish(struct extents *extents) {
    map_finish_with(&extents->partial, list_destroy);
    map_finish(&extents->row_sizes);
    interner_finish(&extents->given);
}

static bool is_nearly_all(const struct marked_ranges *ranges, uint64_t size) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < ranges->count; i++)
        bytes += ranges->items[i].marked_bytes;
    return bytes >= size - size / 16;
}

static void keep(struct extents *extents, struct instance *root, enum mark mark,
                 const struct marked_range *range) {
    if (!root->has_extents)
        map_put_pointer(&extents->partial, root->number, allocate(1, sizeof(struct extent_list)));
    root->has_extents = true;
    struct extent_list *const list = map_get(&extents->partial, root->number).pointer;
    const uint32_t first = (uint32_t)((range->base - root->base) / GRAIN_SIZE);
    const uint32_t last = (uint32_t)((range->end - 1 - root->base) / GRAIN_SIZE);
    VECTOR_PUSH(&list->all, (struct extent){{0, mark, first, last - first + 1},
                                            {range->marked_bytes, range->weight}});
}

void extents_capture(struct extents *extents, const struct page_table *pages,
                     struct instance *root) {
    const uint64_t size = root->end - root->base;
    /* An inferred range is only what was touched, so even a small one can have an idle part. */
    if ((size < DIVISIBLE_BYTES_MIN && root->kind != KIND_INFERRED) ||
        size / GRAIN_SIZE >= UINT32_MAX)
        return;
    struct marked_ranges found[MARK_COUNT];
    pages_find_marks(pages, root->base, root->end, found);
    for (enum mark mark = 0; mark < MARK_COUNT; mark++) {
        if (is_nearly_all(&found[mark], size)) {
            root->whole_marks |= 1U << mark;
            continue;
        }
        for (size_t i = 0; i < found[mark].count; i++)
            keep(extents, root, mark, &found[mark].items[i]);
    }
}

uint8_t extents_retire(struct extents *extents, struct profile *profile,
                       const struct instance *root, uint32_t allocation) {
    struct extent_list *const list = map_get(&extents->partial, root->number).pointer;
    uint64_t count = map_get(&extents->row_sizes, allocation).number;
    uint8_t overflowed = 0;
    for (size_t i = 0; i < list->all.count; i++) {
        struct extent *const extent = &list->all.items[i];
        extent->key.allocation = allocation;
        const bool is_new = interner_find(&extents->given, &extent->key) == 0;
        if (is_new && count >= ROW_RANGES_MAX) {
            overflowed |= 1U << extent->key.mark;
            continue;
        }
        count += is_new;
        interner_add(&extents->given, &extent->key);
        profile_add(profile, TABLE_RANGES, &extent->key, &extent->values);
    }
    if (count > 0)
        map_put_number(&extents->row_sizes, allocation, count);
    list_destroy(list);
    map_remove(&extents->partial, root->number);
    return overflowed;
}
