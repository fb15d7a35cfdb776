#include "analyze/symbols/address_index.h"

#include "analyze/base/strings.h"

void address_index_add(struct address_index *index, struct address_range range) {
    if (range.start != 0 && range.end > range.start)
        VECTOR_PUSH(&index->ranges, range);
}

/* A search finds the last of several aliases, so the plainest name sorts last. */
static int compare_ranges(const void *left, const void *right, void *context) {
    (void)context;
    const struct address_range *const a = left;
    const struct address_range *const b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    const size_t a_underscores = strspn(or_empty(a->name), "_");
    const size_t b_underscores = strspn(or_empty(b->name), "_");
    if (a_underscores != b_underscores)
        return COMPARE(b_underscores, a_underscores);
    const int order = strcmp(or_empty(b->name), or_empty(a->name));
    return order ? order : COMPARE(b->offset, a->offset);
}

void address_index_sort(struct address_index *index) {
    VECTOR_SORT(&index->ranges, compare_ranges, NULL);
}

const struct address_range *address_index_find(const struct address_index *index,
                                               uint64_t address) {
    size_t low = 0;
    size_t high = index->ranges.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (index->ranges.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < index->ranges.items[low - 1].end ? &index->ranges.items[low - 1]
                                                                 : NULL;
}
