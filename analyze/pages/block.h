/* The history of one driver block, as a bit for each grain. Only this folder sees it. */
#ifndef UM_PAGES_BLOCK_H
#define UM_PAGES_BLOCK_H

#include "analyze/base/memory.h"
#include "analyze/pages/page_table.h"

enum { GRAINS = DRIVER_BLOCK_SIZE / GRAIN_SIZE, WORDS = GRAINS / 64 };

/* The grains that one GPU has. */
struct holder {
    struct holder *next;
    uint32_t ordinal;
    uint64_t held[WORDS];
};

/* What only blocks need whose pages have done more than arrive by fault. */
struct past {
    uint64_t departed[WORDS]; /* left by fault */
    uint64_t evicted[WORDS];
    uint64_t prefetched[WORDS];
    uint64_t thrashed[WORDS];
    uint64_t ever[MARK_WASTED + 1][WORDS]; /* by mark; the others follow from the rest */
    uint64_t prefetch_time;
    uint64_t refetched_before; /* its GPU's count when it was evicted */
    uint32_t *trips;           /* for each grain, once one has returned */
    uint32_t *hops;
};

enum block_place { BLOCK_ELSEWHERE, BLOCK_RESIDENT, BLOCK_EVICTED };

struct block {
    uint64_t number;
    struct past *past;
    struct host_touches *touches; /* see gaps.c; NULL until the host is first on a page */
    bool has_holder;
    bool has_first_touch;
    bool is_wanted_by_host; /* it has faulted on a page of a GPU's, and nothing has left since */
    uint8_t place;          /* enum block_place, as counted for `gpu` */
    uint8_t gpu;
    uint64_t moved_at;
    struct holder holder; /* the first of a list */
    uint64_t used[WORDS]; /* it has moved, or the host has touched it */
    uint64_t first_touched[WORDS];
};

/* `may_add`: makes the block if it is absent. Otherwise the result is then NULL. */
struct block *block_search(struct page_table *table, uint64_t number, bool may_add);

static inline struct block *block_at(struct page_table *table, uint64_t address, bool may_add) {
    const uint64_t number = address / DRIVER_BLOCK_SIZE;
    struct block *const recent = table->recent[number % RECENT_BLOCKS];
    return recent && recent->number == number ? recent : block_search(table, number, may_add);
}

struct past *block_past(struct block *block);

/* In a block without a past, these are the grains that arrived by fault. */
static inline void add_held(const struct block *block, uint64_t bits[WORDS]) {
    for (const struct holder *holder = &block->holder; holder; holder = holder->next) {
        for (size_t word = 0; word < WORDS; word++)
            bits[word] |= holder->held[word];
    }
}

void block_set_place(struct page_table *table, struct block *block, enum block_place place,
                     uint32_t ordinal);

static inline void block_arrive(struct page_table *table, struct block *block, uint32_t ordinal,
                                uint64_t time) {
    block->moved_at = time;
    if (block->place != BLOCK_RESIDENT || block->gpu != ordinal % GPUS_COUNTED)
        block_set_place(table, block, BLOCK_RESIDENT, ordinal);
}

/* The blocks of a range that exist, in order. The caller frees the items. */
struct blocks {
    VECTOR(struct block *) all;
};
struct blocks blocks_in(const struct page_table *table, uint64_t base, uint64_t end);

/* The grains of one word that a range touches. */
struct span {
    uint64_t base, end;
    size_t word;
    uint64_t mask;
};

/* The first span of a range; its mask is 0 if the range is empty. */
static inline struct span span_from(uint64_t base, uint64_t end) {
    const uint64_t word_last = base | (64 * GRAIN_SIZE - 1);
    const uint64_t last = MIN(end - 1, word_last);
    const uint64_t mask =
        UINT64_MAX << base / GRAIN_SIZE % 64 & UINT64_MAX >> (63 - last / GRAIN_SIZE % 64);
    return (struct span){base, last + 1, base / GRAIN_SIZE % GRAINS / 64, base < end ? mask : 0};
}

#define EACH_SPAN(span, base_, end_)                             \
    for (struct span span = span_from(base_, end_); (span).mask; \
         (span) = span_from((span).end, end_))

/* The block must have touches. The first is for pages that are new, the second for ones that moved.
 */
void block_forget_touches(struct block *block, const struct span *span);
void block_move_touches(struct block *block, uint64_t base, uint64_t end, const struct move *move);

enum gap gap_before(const struct page_table *table, const struct block *block,
                    const struct span *span, const struct move *move);

/* The first and last words of a range that is not empty and lies within one block. */
struct edges {
    size_t low, high;
    uint64_t low_mask, high_mask;
};

static inline struct edges edges_of(uint64_t base, uint64_t end) {
    const size_t first = base / GRAIN_SIZE % GRAINS;
    const size_t last = (end - 1) / GRAIN_SIZE % GRAINS;
    const uint64_t from_first = UINT64_MAX << first % 64;
    const uint64_t to_last = UINT64_MAX >> (63 - last % 64);
    return first / 64 == last / 64 ? (struct edges){first / 64, last / 64, from_first & to_last, 0}
                                   : (struct edges){first / 64, last / 64, from_first, to_last};
}

static inline bool has_any(const uint64_t bits[WORDS], uint64_t base, uint64_t end) {
    const struct edges edges = edges_of(base, end);
    uint64_t any = (bits[edges.low] & edges.low_mask) | (bits[edges.high] & edges.high_mask);
    for (size_t word = edges.low + 1; word < edges.high; word++)
        any |= bits[word];
    return any != 0;
}

static inline void set_all(uint64_t bits[WORDS], uint64_t base, uint64_t end) {
    const struct edges edges = edges_of(base, end);
    bits[edges.low] |= edges.low_mask;
    bits[edges.high] |= edges.high_mask;
    for (size_t word = edges.low + 1; word < edges.high; word++)
        bits[word] = UINT64_MAX;
}

#endif
