#include "analyze/owners/ranges.h"

void row_ranges_finish(struct row_ranges *ranges) {
    interner_finish(&ranges->given);
    map_finish(&ranges->counts);
}

void row_ranges_withhold(struct profile *profile, uint32_t row, enum page_set set) {
    profile_add(profile, TABLE_ALLOCATIONS, profile_key(profile, TABLE_ALLOCATIONS, row),
                &(struct allocation_values){.whole_marks = 1U << set});
}

void row_ranges_add(struct row_ranges *ranges, struct catalog *catalog, uint32_t row,
                    enum page_set set, const struct marked_ranges *pages) {
    for (size_t i = 0; i < pages->count; i++) {
        const struct marked_range *const range = &pages->items[i];
        const uint32_t first = (uint32_t)(range->offset / GRAIN_SIZE);
        const struct range_key key = {row, set, first,
                                      (uint32_t)((range->end - 1) / GRAIN_SIZE) - first + 1};
        if (!interner_find(&ranges->given, &key)) {
            const uint64_t count = map_get(&ranges->counts, row).number;
            if (count >= ROW_RANGES_MAX) {
                limit_check(&catalog->passed, LIMIT_ROW_RANGES, true);
                row_ranges_withhold(catalog->profile, row, set);
                return;
            }
            map_put_number(&ranges->counts, row, count + 1);
            interner_add(&ranges->given, &key);
        }
        profile_add(catalog->profile, TABLE_RANGES, &key,
                    &(struct range_values){range->end - range->offset, range->weight});
    }
}
