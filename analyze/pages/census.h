/* What an array's pages have been through, taken when its life ends. */
#ifndef UM_PAGES_CENSUS_H
#define UM_PAGES_CENSUS_H

#include "analyze/pages/blocks.h"

enum { SET_RANGES_MAX = 8 };

struct marked_range {
    uint64_t offset, end; /* from the array's start */
    uint64_t weight;      /* its bytes, times how often they moved */
};

/* In order of address. The closest are joined, so that these few hold every page of a set. */
struct marked_ranges {
    struct marked_range items[SET_RANGES_MAX + 1];
    size_t count;
    uint64_t bytes; /* of the pages themselves, without the gaps that were joined */
    bool is_exact;  /* even a small rest must be left out, since some of it prefers the host */
};

/* The bytes that the pages which bounce, hop or thrash have moved or had created, in all. */
struct past_moves {
    uint64_t arrived, returned, departed, hopped, first_touched;
};

struct census {
    struct marked_ranges sets[SET_COUNT];
    struct past_moves moves[SET_COUNT];
    uint64_t first_touched; /* in any set */
    bool is_staged;         /* its pages go between GPUs by way of the host */
};

void pages_take_census(const struct page_table *table, uint64_t base, uint64_t end,
                       struct census *census);

/* Ranges must come in order of offset, and may overlap. */
void marked_ranges_add(struct marked_ranges *ranges, struct marked_range range);

#endif
