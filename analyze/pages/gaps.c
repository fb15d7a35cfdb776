/* Real tools lose up to half of their migration records without saying so.
 *
 * There are three proofs: a page that the host made leaves a GPU which it never reached; a page
 * goes to the host when it is there already; or the host faults on a GPU's page, which never leaves
 * and yet arrives again.
 *
 * The first needs care, because a host fault on a page with no history has two meanings. Either it
 * makes the page, or a GPU had made the page and the fault is about to fetch it. So a fault counts
 * as having made its page only once it is plainly over, and nothing has moved for it. */
#include "analyze/pages/gaps.h"

#include <stdlib.h>

static bool has_touches(const struct page_table *table, const struct block *block) {
    return block->touches && block->first_host_touch >= table->last_unseen_reuse;
}

/* Another use of the page, after GPU work that began in between, ends the earlier faults. Threads
 * fault together and clocks differ, so they must also lie well back, or before all GPU work. */
static bool are_touches_over(const struct page_table *table, const struct block *block,
                             uint64_t time, bool is_another_use) {
    return table->last_work > block->last_host_touch &&
           (time - block->last_host_touch > clock_tolerance_ns ||
            (is_another_use && table->first_work > block->last_host_touch));
}

void gaps_confirm_touches(struct block *block, uint64_t base, uint64_t end) {
    const struct page_runs runs = block_runs(block, base, end);
    for (const struct page_run *run = runs.first; run < runs.end; run++) {
        const struct address_range range = run_range(block, run, base, end);
        if (!(run->marks & PAGE_HAS_MOVED))
            touches_confirm(block->touches, range.base, range.end);
    }
}

void gaps_drop_touches(struct block *block) {
    free(block->touches);
    block->touches = NULL;
    block->has_fresh_touch = false;
    block->first_host_touch = block->last_host_touch = 0;
}

void pages_touch_on_host(struct page_table *table, uint64_t address, uint64_t time) {
    struct block *const block = block_at(table, address, true);
    const struct page_run page = *run_at(block, address);
    const bool has_moved = page.marks & PAGE_HAS_MOVED;
    const bool is_again = !has_moved && block->touches &&
                          block->touches->faulted[word_of(address)] & bit_in_word(address);
    if (block->has_fresh_touch && has_touches(table, block) &&
        are_touches_over(table, block, time, is_again)) {
        const uint64_t base = block->number * DRIVER_BLOCK_SIZE;
        gaps_confirm_touches(block, base, range_end(base, DRIVER_BLOCK_SIZE));
        block->has_fresh_touch = false;
    }
    block->is_wanted_by_host |= page.holders != 0;
    if (has_moved || is_again)
        return;
    if (!has_touches(table, block)) {
        gaps_drop_touches(block);
        block->touches = allocate(1, sizeof *block->touches);
        block->first_host_touch = time;
    }
    block->touches->faulted[word_of(address)] |= bit_in_word(address);
    block->last_host_touch = time;
    block->has_fresh_touch = true;
}

void pages_forget_places(struct page_table *table) {
    enum {
        FORGOTTEN = PAGE_EVICTED | PAGE_STAGED | PAGE_PREFETCHED | PAGE_PULLED_BACK |
                    PAGE_INVALIDATED | PAGE_MAPPED
    };
    MAP_EACH (slot, &table->blocks) {
        struct block *const block = slot->value.pointer;
        for (struct page_run *run = block->runs; run < block->runs + block->count; run++) {
            run->holders = 0;
            run->marks = (run->marks & ~FORGOTTEN) | PAGE_UNPLACED;
        }
        block_join(block, all_runs(block));
        block_set_place(table, block, BLOCK_ELSEWHERE, 0);
        gaps_drop_touches(block);
        block->is_wanted_by_host = false;
        block->moved_at = 0;
    }
}

static bool was_made_on_host(const struct page_table *table, const struct block *block,
                             struct address_range range, const struct move *move, bool is_batch) {
    if (!has_touches(table, block))
        return false;
    const bool answers_no_fault = move->cause != UM_CAUSE_FAULT && move->cause != UM_CAUSE_UNKNOWN;
    const enum touch proof =
        is_batch || move->cause == UM_CAUSE_DRIVER_PREFETCH ? TOUCH_MADE_OR_BESIDE
        : answers_no_fault && are_touches_over(table, block, move->time, true) ? TOUCH_FAULTED
                                                                               : TOUCH_MADE;
    return touches_have(block->touches, range.base, range.end, proof);
}

enum gap gap_before_departure(const struct page_table *table, const struct block *block,
                              const struct page_run *run, struct address_range range,
                              const struct move *move, bool is_batch) {
    if (run->marks & PAGE_HAS_MOVED)
        return run->marks & PAGE_UNPLACED ? GAP_NONE : GAP_UNLESS_ADVISED;
    /* Advice can have the host make its page on a GPU, but then its faults do not move it. */
    return !was_made_on_host(table, block, range, move, is_batch) ? GAP_NONE
           : is_by_fault(move->cause)                             ? GAP_CERTAIN
                                                                  : GAP_UNLESS_ADVISED;
}
