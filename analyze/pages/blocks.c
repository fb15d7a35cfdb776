#include "analyze/pages/blocks.h"

#include <stdlib.h>
#include <string.h>

struct block *block_search(struct page_table *table, uint64_t number, bool may_add) {
    struct block *block = map_get(&table->blocks, number).pointer;
    if (!block && may_add) {
        block = allocate(1, sizeof *block);
        *block = (struct block){number, &block->only, 1, 1, .only.end = GRAINS};
        map_put_pointer(&table->blocks, number, block);
    }
    return table->recent[number % RECENT_BLOCKS] = block;
}

static void block_destroy(void *pointer) {
    struct block *const block = pointer;
    if (block->runs != &block->only)
        free(block->runs);
    free(block->touches);
    free(block);
}

void page_table_finish(struct page_table *table) {
    map_finish_with(&table->blocks, block_destroy);
}

static NEVER_INLINE void make_room(struct block *block) {
    const bool is_inline = block->runs == &block->only;
    block->capacity += MAX(3, block->capacity);
    block->runs = reallocate(is_inline ? NULL : block->runs, block->capacity, sizeof *block->runs);
    if (is_inline)
        block->runs[0] = block->only;
}

/* Makes two runs of one, the first of which ends at the grain. */
static inline void split_run(struct block *block, size_t index, uint32_t grain) {
    if (block->count == block->capacity)
        make_room(block);
    for (size_t i = block->count++; i > index; i--)
        block->runs[i] = block->runs[i - 1];
    block->runs[index].end = grain;
}

struct page_runs block_cut(struct block *block, uint64_t base, uint64_t end) {
    const uint32_t from = grain_of(base), to = grain_of(end - 1) + 1;
    size_t first = (size_t)(run_at(block, base) - block->runs);
    if (from > (first ? block->runs[first - 1].end : 0U))
        split_run(block, first++, from);
    size_t last = first;
    while (block->runs[last].end < to)
        last++;
    if (block->runs[last].end > to)
        split_run(block, last, to);
    return (struct page_runs){block->runs + first, block->runs + last + 1};
}

void block_join(struct block *block, struct page_runs changed) {
    const struct page_run *const end = block->runs + block->count;
    struct page_run *kept = changed.first - (changed.first > block->runs);
    const struct page_run *next = kept + 1;
    for (; next < end && next <= changed.end; next++) {
        kept += !are_runs_alike(kept, next);
        *kept = *next;
    }
    if (++kept == next)
        return;
    while (next < end)
        *kept++ = *next++;
    block->count = (uint16_t)(kept - block->runs);
}

void block_replace_anywhere(struct block *block, struct page_run *run, uint32_t from,
                            const struct page_run *changed) {
    size_t index = (size_t)(run - block->runs);
    if (from > (index > 0 ? run[-1].end : 0U))
        split_run(block, index++, from);
    if (block->runs[index].end > changed->end)
        split_run(block, index, changed->end);
    block->runs[index] = *changed;
    if (block->count > 1)
        block_join(block, (struct page_runs){block->runs + index, block->runs + index + 1});
}

uint32_t block_marks(struct block *block, uint64_t base, uint64_t end) {
    const struct page_runs runs = block_runs(block, base, end);
    uint32_t marks = 0;
    for (const struct page_run *run = runs.first; run < runs.end; run++)
        marks |= run->marks;
    return marks;
}

void block_change_marks(struct block *block, uint64_t base, uint64_t end, uint32_t cleared,
                        uint32_t set) {
    struct page_run *const only = run_at(block, base);
    if (run_holds(only, end)) {
        struct page_run changed = *only;
        changed.marks = (changed.marks & ~cleared) | set;
        block_replace(block, only, base, end, changed);
        return;
    }
    const struct page_runs runs = block_cut(block, base, end);
    for (struct page_run *run = runs.first; run < runs.end; run++)
        run->marks = (run->marks & ~cleared) | set;
    block_join(block, runs);
}

void block_set_place(struct page_table *table, struct block *block, enum block_place place,
                     uint32_t gpu) {
    struct occupancy *const from = &table->gpus[block->gpu];
    struct occupancy *const to = &table->gpus[gpu];
    from->resident -= block->place == BLOCK_RESIDENT;
    from->evicted -= block->place == BLOCK_EVICTED;
    to->resident += place == BLOCK_RESIDENT;
    table->most_resident = MAX(table->most_resident, to->resident);
    to->evicted += place == BLOCK_EVICTED;
    to->refetched += block->place == BLOCK_EVICTED && place == BLOCK_RESIDENT && from == to;
    if (place == BLOCK_EVICTED) {
        block->refetched_before = (uint32_t)to->refetched;
        block->evicted_before = (uint32_t)to->evicted - 1;
    }
    block->place = (uint8_t)place;
    block->gpu = (uint8_t)gpu;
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
        const struct address_range range = block_range(block, base, end);
        const struct page_runs runs = block_cut(block, range.base, range.end);
        for (struct page_run *run = runs.first; run < runs.end; run++)
            *run = (struct page_run){.end = run->end};
        block_join(block, runs);
        if (block->touches)
            touches_forget(block->touches, range.base, range.end);
        block->is_thrashing = block_marks(block, 0, DRIVER_BLOCK_SIZE) & PAGE_WAS_FLAGGED;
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

/* An allocation of more than half a block has its last block to itself. */
void pages_vacate(struct page_table *table, uint64_t base, uint64_t end) {
    if (base % DRIVER_BLOCK_SIZE != 0 || end - base <= DRIVER_BLOCK_SIZE / 2)
        return;
    const struct blocks blocks = blocks_in(table, base, end);
    for (size_t i = 0; i < blocks.all.count; i++)
        block_set_place(table, blocks.all.items[i], BLOCK_ELSEWHERE, 0);
    free(blocks.all.items);
}
