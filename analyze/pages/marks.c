/* Which parts of a range did what, as a few ranges for each mark. */
#include "analyze/pages/block.h"

#include <stdlib.h>
#include <string.h>

static void join_closest(struct marked_ranges *ranges) {
    struct marked_range *const items = ranges->items;
    size_t best = 0;
    for (size_t i = 1; i + 1 < ranges->count; i++) {
        if (items[i + 1].base - items[i].end < items[best + 1].base - items[best].end)
            best = i;
    }
    items[best].end = items[best + 1].end;
    items[best].marked_bytes += items[best + 1].marked_bytes;
    items[best].weight += items[best + 1].weight;
    ranges->count--;
    memmove(items + best + 1, items + best + 2, (ranges->count - best - 1) * sizeof *items);
}

static void add_run(struct marked_ranges *ranges, uint64_t base, uint64_t end, uint64_t weight) {
    struct marked_range *const last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && last->end == base) {
        *last = (struct marked_range){last->base, end, last->marked_bytes + end - base,
                                      last->weight + weight};
        return;
    }
    ranges->items[ranges->count++] = (struct marked_range){base, end, end - base, weight};
    if (ranges->count > MARKED_RANGES_MAX)
        join_closest(ranges);
}

/* `counts` may be NULL: each grain then moved once. */
static void add_runs(struct marked_ranges *ranges, const struct span *span, uint64_t grains,
                     const uint32_t *counts) {
    const uint64_t word_base = span->base - span->base % (64 * (uint64_t)GRAIN_SIZE);
    for (grains &= span->mask; grains;) {
        const uint64_t run = grains & ~(grains + (grains & -grains));
        const size_t first = (size_t)__builtin_ctzll(run);
        const size_t length = (size_t)__builtin_popcountll(run);
        uint64_t moves = counts ? 0 : length;
        for (size_t i = 0; counts && i < length; i++)
            moves += counts[span->word * 64 + first + i];
        const uint64_t base = word_base + first * GRAIN_SIZE;
        const uint64_t last = base + (length * GRAIN_SIZE - 1);
        add_run(ranges, MAX(base, span->base), MIN(last, span->end - 1) + 1, moves * GRAIN_SIZE);
        grains &= ~run;
    }
}

static uint64_t grains_with(const uint32_t *counts, size_t word, uint32_t least) {
    uint64_t grains = 0;
    for (size_t i = 0; counts && i < 64; i++)
        grains |= (uint64_t)(counts[word * 64 + i] >= least) << i;
    return grains;
}

static void add_past(struct marked_ranges found[MARK_COUNT], const struct past *past,
                     const struct span *span) {
    const uint64_t bounced = grains_with(past->trips, span->word, TRIPS_MIN);
    for (size_t mark = 0; mark < COUNT_OF(past->ever); mark++)
        add_runs(&found[mark], span,
                 past->ever[mark][span->word] & ~(mark == MARK_READ_BACK ? bounced : 0), NULL);
    add_runs(&found[MARK_BOUNCED], span, bounced, past->trips);
    add_runs(&found[MARK_HOPPED], span, grains_with(past->hops, span->word, 2 * TRIPS_MIN),
             past->hops);
    add_runs(&found[MARK_THRASHED], span, past->thrashed[span->word], NULL);
}

/* A GPU reports one address for a group of faults, so a sweep shows in only some of its blocks.
 * Those between them that nothing else has used count too. */
static void add_first_touches(struct marked_ranges *ranges, const struct block *block,
                              const struct span *span, bool *is_gap_unused) {
    enum { GAP_MAX = 16 * DRIVER_BLOCK_SIZE };
    const uint64_t touched = block->first_touched[span->word] & span->mask;
    const uint64_t last_end = ranges->count ? ranges->items[ranges->count - 1].end : span->base;
    if (touched && *is_gap_unused && last_end < span->base && span->base - last_end <= GAP_MAX)
        add_run(ranges, last_end, span->base, span->base - last_end);
    add_runs(ranges, span, touched, NULL);
    *is_gap_unused = touched || (*is_gap_unused && !(block->used[span->word] & span->mask));
}

void pages_find_marks(const struct page_table *table, uint64_t base, uint64_t end,
                      struct marked_ranges found[MARK_COUNT]) {
    for (enum mark mark = 0; mark < MARK_COUNT; mark++)
        found[mark].count = 0;
    const struct blocks blocks = blocks_in(table, base, end);
    bool is_gap_unused = false;
    for (size_t i = 0; i < blocks.all.count; i++) {
        const struct block *const block = blocks.all.items[i];
        const uint64_t block_base = block->number * DRIVER_BLOCK_SIZE;
        const uint64_t stop = block_base + MIN(end - block_base, DRIVER_BLOCK_SIZE);
        uint64_t held[WORDS] = {0};
        add_held(block, held);
        EACH_SPAN (span, MAX(base, block_base), stop) {
            if (block->past)
                add_past(found, block->past, &span);
            else
                add_runs(&found[MARK_FAULTED_IN], &span, held[span.word], NULL);
            add_first_touches(&found[MARK_FIRST_TOUCHED], block, &span, &is_gap_unused);
        }
    }
    free(blocks.all.items);
}
