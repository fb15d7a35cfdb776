/* The table's blocks, and all that changes them apart from migrations. */
#include "analyze/pages/block.h"

#include <stdlib.h>
#include <string.h>

struct block *block_search(struct page_table *table, uint64_t number, bool may_add) {
    struct block *block = map_get(&table->blocks, number).pointer;
    if (!block && may_add) {
        block = allocate(1, sizeof *block);
        block->number = number;
        map_put_pointer(&table->blocks, number, block);
    }
    return table->recent[number % RECENT_BLOCKS] = block;
}

struct past *block_past(struct block *block) {
    if (block->past)
        return block->past;
    block->past = allocate(1, sizeof *block->past);
    add_held(block, block->past->ever[MARK_FAULTED_IN]);
    return block->past;
}

static void block_destroy(void *pointer) {
    struct block *const block = pointer;
    for (struct holder *holder = block->holder.next, *next; holder; holder = next) {
        next = holder->next;
        free(holder);
    }
    if (block->past) {
        free(block->past->trips);
        free(block->past->hops);
    }
    free(block->past);
    free(block->touches);
    free(block);
}

void page_table_finish(struct page_table *table) {
    map_finish_with(&table->blocks, block_destroy);
    *table = (struct page_table){0};
}

uint32_t pages_trips_on_return(struct page_table *table, uint64_t address) {
    const struct block *const block = block_at(table, address, false);
    const size_t grain = address / GRAIN_SIZE % GRAINS;
    if (!block || !block->past || !(block->past->departed[grain / 64] >> grain % 64 & 1))
        return 0;
    return (block->past->trips ? block->past->trips[grain] : 0) + 1;
}

uint64_t pages_flag_thrashing(struct page_table *table, uint64_t base, uint64_t end) {
    uint64_t bytes = 0;
    if (end - base > TRACKED_RECORD_MAX)
        return 0;
    EACH_SPAN (span, base, end) {
        struct past *const past = block_past(block_at(table, span.base, true));
        for (uint64_t bits = span.mask & ~past->thrashed[span.word]; bits && past->trips;
             bits &= bits - 1)
            bytes += past->trips[span.word * 64 + (size_t)__builtin_ctzll(bits)] *
                     MIN(end - base, GRAIN_SIZE);
        past->thrashed[span.word] |= span.mask;
    }
    return bytes;
}

enum touch pages_touch_on_gpu(struct page_table *table, uint64_t base, uint64_t end,
                              uint32_t ordinal, uint64_t time) {
    struct block *const block = block_at(table, base, true);
    if (base >= end || has_any(block->used, base, end))
        return TOUCH_OF_USED_PAGES;
    block_arrive(table, block, ordinal, time);
    /* The grain at either end may be a neighbour's too. */
    const uint64_t middle = base + (end - base) / 2;
    if (has_any(block->first_touched, middle, middle + 1))
        return TOUCH_AGAIN;
    set_all(block->first_touched, base, end);
    block->has_first_touch = true;
    return TOUCH_FIRST;
}

bool pages_disprove_touch(struct page_table *table, uint64_t base, uint64_t end) {
    struct block *const block = block_at(table, base, false);
    if (!block || !block->has_first_touch || base >= end || has_any(block->used, base, end) ||
        !has_any(block->first_touched, base, end))
        return false;
    EACH_SPAN (span, base, end) {
        block->first_touched[span.word] &= ~span.mask;
    }
    return true;
}

static void forget_counts(uint32_t *counts, const struct span *span) {
    if (counts)
        memset(counts + span->word * 64 + __builtin_ctzll(span->mask), 0,
               (size_t)__builtin_popcountll(span->mask) * sizeof *counts);
}

static void forget_span(struct block *block, const struct span *span) {
    const size_t word = span->word;
    block->used[word] &= ~span->mask;
    block->first_touched[word] &= ~span->mask;
    if (block->touches)
        block_forget_touches(block, span);
    for (struct holder *holder = &block->holder; holder; holder = holder->next)
        holder->held[word] &= ~span->mask;
    struct past *const past = block->past;
    if (!past)
        return;
    past->departed[word] &= ~span->mask;
    past->evicted[word] &= ~span->mask;
    past->prefetched[word] &= ~span->mask;
    past->thrashed[word] &= ~span->mask;
    for (size_t mark = 0; mark < COUNT_OF(past->ever); mark++)
        past->ever[mark][word] &= ~span->mask;
    forget_counts(past->trips, span);
    forget_counts(past->hops, span);
}

static int compare_numbers(const void *a, const void *b, void *context) {
    (void)context;
    return COMPARE((*(struct block *const *)a)->number, (*(struct block *const *)b)->number);
}

/* A range can be far larger than what was touched of it. */
struct blocks blocks_in(const struct page_table *table, uint64_t base, uint64_t end) {
    struct blocks found = {0};
    const uint64_t first = base / DRIVER_BLOCK_SIZE;
    const uint64_t count = base < end ? (end - 1) / DRIVER_BLOCK_SIZE - first + 1 : 0;
    if (count > table->blocks.capacity) {
        MAP_EACH (slot, &table->blocks) {
            if (slot->key - first < count)
                VECTOR_PUSH(&found.all, slot->value.pointer);
        }
        VECTOR_SORT(&found.all, compare_numbers, NULL);
        return found;
    }
    for (uint64_t i = 0; i < count; i++) {
        struct block *const block = map_get(&table->blocks, first + i).pointer;
        if (block)
            VECTOR_PUSH(&found.all, block);
    }
    return found;
}

void pages_forget(struct page_table *table, uint64_t base, uint64_t end) {
    const struct blocks blocks = blocks_in(table, base, end);
    for (size_t i = 0; i < blocks.all.count; i++) {
        struct block *const block = blocks.all.items[i];
        const uint64_t block_base = block->number * DRIVER_BLOCK_SIZE;
        const uint64_t stop = block_base + MIN(end - block_base, DRIVER_BLOCK_SIZE);
        EACH_SPAN (span, MAX(base, block_base), stop) {
            forget_span(block, &span);
        }
    }
    free(blocks.all.items);
}

void pages_release(struct page_table *table, uint64_t base, uint64_t end,
                   bool (*is_needed)(const void *context, uint64_t block_base),
                   const void *context) {
    const struct blocks blocks = blocks_in(table, base, end);
    for (size_t i = 0; i < blocks.all.count; i++) {
        struct block *const block = blocks.all.items[i];
        if (is_needed(context, block->number * DRIVER_BLOCK_SIZE))
            continue;
        block_set_place(table, block, BLOCK_ELSEWHERE, 0);
        table->recent[block->number % RECENT_BLOCKS] = NULL;
        map_remove(&table->blocks, block->number);
        block_destroy(block);
    }
    free(blocks.all.items);
}
