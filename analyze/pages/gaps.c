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

/* With its prefetcher on, the driver makes all of the 64 KiB around a fault. */
enum { GROUP_BYTES = 64 << 10, GROUP_GRAINS = GROUP_BYTES / GRAIN_SIZE };

enum { UNMOVED_MARKS = PAGE_HOST_FAULTED | PAGE_HOST_MADE | PAGE_BESIDE_HOST_MADE };

static bool has_touches(const struct page_table *table, const struct block *block) {
    return block->last_host_touch && block->first_host_touch >= table->last_unseen_reuse;
}

/* Another use of the page, after GPU work that began in between, ends the earlier faults. Threads
 * fault together and clocks differ, so they must also lie well back, or before all GPU work. */
static bool are_touches_over(const struct page_table *table, const struct block *block,
                             uint64_t time, bool is_another_use) {
    return table->last_work > block->last_host_touch &&
           (time - block->last_host_touch > clock_tolerance_ns ||
            (is_another_use && table->first_work > block->last_host_touch));
}

/* The host's faults on these runs have made their pages. Returns a bit for each of their groups. */
static uint32_t mark_made(const struct block *block, struct page_runs runs) {
    uint32_t groups = 0;
    for (struct page_run *run = runs.first; run < runs.end; run++) {
        if ((run->marks & (PAGE_HOST_FAULTED | PAGE_HOST_MADE)) != PAGE_HOST_FAULTED)
            continue;
        run->marks |= PAGE_HOST_MADE;
        for (uint32_t grain = run > block->runs ? run[-1].end : 0; grain < run->end; grain++)
            groups |= 1U << grain / GROUP_GRAINS;
    }
    return groups;
}

static void mark_beside(struct block *block, uint32_t groups) {
    for (; groups; groups &= groups - 1) {
        const uint64_t base = (uint64_t)__builtin_ctz(groups) * GROUP_BYTES;
        const struct page_runs runs = block_cut(block, base, base + GROUP_BYTES);
        for (struct page_run *run = runs.first; run < runs.end; run++)
            run->marks |=
                run->marks & (PAGE_HAS_MOVED | PAGE_HOST_FAULTED) ? 0 : PAGE_BESIDE_HOST_MADE;
        block_join(block, runs);
    }
}

void pages_touch_on_host(struct page_table *table, uint64_t address, uint64_t time) {
    struct block *const block = block_at(table, address, true);
    const struct page_run page = *run_at(block, address);
    if (block->has_fresh_touch && has_touches(table, block) &&
        are_touches_over(table, block, time, page.marks & PAGE_HOST_FAULTED)) {
        mark_beside(block, mark_made(block, all_runs(block)));
        block->has_fresh_touch = false;
    }
    block->is_wanted_by_host |= page.holders != 0;
    if (page.marks & (PAGE_HAS_MOVED | PAGE_HOST_FAULTED))
        return;
    if (!has_touches(table, block)) {
        if (block->last_host_touch)
            block_change_marks(block, 0, DRIVER_BLOCK_SIZE, UNMOVED_MARKS, 0);
        block->first_host_touch = time;
    }
    block_change_marks(block, address, address + 1, 0, PAGE_HOST_FAULTED);
    block->last_host_touch = time;
    block->has_fresh_touch = true;
}

void pages_forget_places(struct page_table *table) {
    enum {
        FORGOTTEN = UNMOVED_MARKS | PAGE_EVICTED | PAGE_STAGED | PAGE_PREFETCHED |
                    PAGE_PULLED_BACK | PAGE_INVALIDATED | PAGE_MAPPED
    };
    MAP_EACH (slot, &table->blocks) {
        struct block *const block = slot->value.pointer;
        for (struct page_run *run = block->runs; run < block->runs + block->count; run++) {
            run->holders = 0;
            run->marks = (run->marks & ~FORGOTTEN) | PAGE_UNPLACED;
        }
        block_join(block, all_runs(block));
        block_set_place(table, block, BLOCK_ELSEWHERE, 0);
        block->is_wanted_by_host = block->has_fresh_touch = false;
        block->moved_at = block->first_host_touch = block->last_host_touch = 0;
    }
}

/* A page that comes from the host shows too that the host's fault had made it. */
void gaps_see_arrival(struct block *block, uint64_t base, uint64_t end) {
    mark_beside(block, mark_made(block, block_runs(block, base, end)));
}

static bool was_made_on_host(const struct page_table *table, const struct block *block,
                             const struct page_run *run, const struct move *move) {
    if (!(run->marks & UNMOVED_MARKS) || !has_touches(table, block))
        return false;
    if (move->cause == UM_CAUSE_DRIVER_PREFETCH)
        return run->marks & (PAGE_HOST_MADE | PAGE_BESIDE_HOST_MADE);
    const bool answers_no_fault = move->cause != UM_CAUSE_FAULT && move->cause != UM_CAUSE_UNKNOWN;
    return run->marks &
           (answers_no_fault && are_touches_over(table, block, move->time, true) ? PAGE_HOST_FAULTED
                                                                                 : PAGE_HOST_MADE);
}

enum gap gap_before(const struct page_table *table, const struct block *block,
                    const struct page_run *run, const struct move *move) {
    if (move->direction != TO_HOST)
        return move->direction == TO_GPU && block->is_wanted_by_host && run->holders
                   ? GAP_UNLESS_ADVISED
                   : GAP_NONE;
    /* Advice can have the host make its page on a GPU, but then its faults do not move it. */
    if (was_made_on_host(table, block, run, move))
        return is_by_fault(move->cause) ? GAP_CERTAIN : GAP_UNLESS_ADVISED;
    return (run->marks & (PAGE_HAS_MOVED | PAGE_UNPLACED)) == PAGE_HAS_MOVED && !run->holders
               ? GAP_UNLESS_ADVISED
               : GAP_NONE;
}
