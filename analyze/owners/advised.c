#include "analyze/owners/advised.h"

#include "analyze/names/limits.h"

#include <stdlib.h>

static void ranges_destroy(void *ranges) {
    free(((struct advised_ranges *)ranges)->all.items);
    free(ranges);
}

void advised_finish(struct advised *advised) {
    map_finish_with(&advised->roots, ranges_destroy);
}

static uint64_t gap_between(const struct advised_range *a, const struct advised_range *b) {
    const uint64_t base = MAX(a->base, b->base);
    return base - MIN(base, MIN(a->end, b->end));
}

bool advised_add(struct advised *advised, struct instance *root, struct advised_range range) {
    if (!root->has_advice)
        map_put_pointer(&advised->roots, root->number, allocate(1, sizeof(struct advised_ranges)));
    root->has_advice = true;
    struct advised_ranges *const ranges = advised_of(advised, root);
    struct advised_range *nearest = NULL;
    for (size_t i = 0; i < ranges->all.count; i++) {
        struct advised_range *const other = &ranges->all.items[i];
        if (other->fact == range.fact &&
            (!nearest || gap_between(other, &range) < gap_between(nearest, &range)))
            nearest = other;
    }
    const bool is_repeated = nearest && nearest->base == range.base && nearest->end == range.end;
    if (!nearest || (!is_repeated && ranges->all.count < ADVISED_RANGES_MAX)) {
        VECTOR_PUSH(&ranges->all, range);
        return true;
    }
    const bool is_exact = gap_between(nearest, &range) == 0;
    range.base = MIN(range.base, nearest->base);
    range.end = MAX(range.end, nearest->end);
    *nearest = range;
    return is_exact;
}

void advised_unset_read_mostly(struct advised *advised, const struct instance *root, uint64_t base,
                               uint64_t end) {
    const struct advised_ranges *const ranges = advised_of(advised, root);
    for (size_t i = 0; ranges && i < ranges->all.count; i++) {
        struct advised_range *const range = &ranges->all.items[i];
        range->is_unset |=
            range->fact == FACT_READ_MOSTLY_CALL && range->base < end && base < range->end;
    }
}

void advised_forget(struct advised *advised, const struct instance *instance) {
    if (instance->has_advice) {
        ranges_destroy(advised_of(advised, instance));
        map_remove(&advised->roots, instance->number);
    }
}

bool is_read_mostly(const struct advised_ranges *ranges, uint64_t address) {
    for (size_t i = 0; ranges && i < ranges->all.count; i++) {
        const struct advised_range *const range = &ranges->all.items[i];
        if (range->fact == FACT_READ_MOSTLY_CALL && !range->is_unset && range->base <= address &&
            address < range->end)
            return true;
    }
    return false;
}
