#include "analyze/pages/census.h"

#include <stdlib.h>
#include <string.h>

static void join_closest(struct marked_ranges *ranges) {
    struct marked_range *const items = ranges->items;
    size_t best = 0;
    for (size_t i = 1; i + 1 < ranges->count; i++) {
        if (items[i + 1].offset - items[i].end < items[best + 1].offset - items[best].end)
            best = i;
    }
    items[best].end = items[best + 1].end;
    items[best].weight += items[best + 1].weight;
    ranges->count--;
    memmove(items + best + 1, items + best + 2, (ranges->count - best - 1) * sizeof *items);
}

void marked_ranges_add(struct marked_ranges *ranges, struct marked_range range) {
    struct marked_range *const last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && range.offset <= last->end) {
        ranges->bytes += range.end - MIN(range.end, last->end);
        last->end = MAX(last->end, range.end);
        last->weight += range.weight;
        return;
    }
    ranges->bytes += range.end - range.offset;
    ranges->items[ranges->count++] = range;
    if (ranges->count > SET_RANGES_MAX)
        join_closest(ranges);
}

/* SET_COUNT where the pages do not move over and over. */
static enum page_set repeating_set_of(const struct block *block, const struct page_run *run) {
    const bool bounces = run->trips >= TRIPS_MIN;
    if (is_thrashing(block, run))
        return SET_THRASHING;
    if (bounces && run->marks & PAGE_WAS_READ_BACK && !(run->marks & PAGE_WAS_COPIED_AGAIN))
        return SET_BOUNCING;
    return is_hopping(run) ? SET_HOPPING : SET_COUNT;
}

static void add_moves(struct past_moves *moves, const struct page_run *run, uint64_t bytes) {
    moves->arrived += run->marks & PAGE_HAS_ARRIVED ? bytes : 0;
    moves->returned += run->trips * bytes;
    moves->departed += ((uint64_t)run->trips + ((run->marks & PAGE_DEPARTED) != 0)) * bytes;
    moves->hopped += run->hops * bytes;
    moves->first_touched += run->marks & PAGE_WAS_FIRST_TOUCHED ? bytes : 0;
}

/* A GPU reports one address for a group of faults, so a sweep shows in only some of its blocks.
 * Those between them that nothing else has used count too. */
static void bridge_first_touches(struct marked_ranges *touched, uint64_t offset,
                                 uint64_t last_used_end) {
    enum { GAP_MAX = 16 * DRIVER_BLOCK_SIZE };
    const uint64_t last_end = touched->count ? touched->items[touched->count - 1].end : offset;
    if (last_end < offset && last_used_end <= last_end && offset - last_end <= GAP_MAX)
        marked_ranges_add(touched, (struct marked_range){last_end, offset, offset - last_end});
}

static void add_run(struct census *census, const struct block *block, const struct page_run *run,
                    struct marked_range range, uint64_t last_used_end) {
    static const uint32_t marks[SET_COUNT] = {
        [SET_FETCHED] = PAGE_WAS_FETCHED, [SET_READ_BACK] = PAGE_WAS_READ_BACK,
        [SET_EVICTED] = PAGE_WAS_EVICTED, [SET_FIRST_TOUCHED] = PAGE_WAS_FIRST_TOUCHED,
        [SET_WASTED] = PAGE_WAS_WASTED,   [SET_COPIED_AGAIN] = PAGE_WAS_COPIED_AGAIN};
    const uint64_t bytes = range.weight;
    const enum page_set repeating = repeating_set_of(block, run);
    census->is_staged |= (run->marks & PAGE_WAS_STAGED) != 0;
    census->first_touched += run->marks & PAGE_WAS_FIRST_TOUCHED ? bytes : 0;
    if (repeating == SET_COUNT && run->marks & PAGE_WAS_FIRST_TOUCHED)
        bridge_first_touches(&census->sets[SET_FIRST_TOUCHED], range.offset, last_used_end);
    const uint32_t once = PAGE_WAS_FETCHED | PAGE_WAS_READ_BACK | PAGE_WAS_FIRST_TOUCHED;
    for (enum page_set set = 0; set < SET_COUNT; set++) {
        if (run->marks & marks[set] & ~(repeating == SET_COUNT ? 0 : once))
            marked_ranges_add(&census->sets[set], range);
    }
    if (repeating == SET_COUNT)
        return;
    range.weight *= MAX((uint64_t)run->trips + run->hops, 1);
    marked_ranges_add(&census->sets[repeating], range);
    add_moves(&census->moves[repeating], run, bytes);
}

void pages_take_census(const struct page_table *table, uint64_t base, uint64_t end,
                       struct census *census) {
    const struct blocks blocks = blocks_in(table, base, end);
    uint64_t last_used_end = 0;
    for (size_t i = 0; i < blocks.all.count; i++) {
        struct block *const block = blocks.all.items[i];
        const struct address_range within = block_range(block, base, end);
        const struct page_runs runs = block_runs(block, within.base, within.end);
        for (const struct page_run *run = runs.first; run < runs.end; run++) {
            const struct address_range own = run_range(block, run, within.base, within.end);
            add_run(census, block, run,
                    (struct marked_range){own.base - base, own.end - base, own.end - own.base},
                    last_used_end);
            if (is_run_used(block, run, own))
                last_used_end = own.end - base;
        }
    }
    free(blocks.all.items);
}
