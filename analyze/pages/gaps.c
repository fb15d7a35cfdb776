/* Finds the migrations that show that an earlier one went unrecorded. Real tools lose up to half of
 * their migration records without saying so.
 *
 * There are three proofs: a page that the host made leaves a GPU which it never reached; a page
 * goes to the host when it is there already; or the host faults on a GPU's page, which never leaves
 * and yet arrives again.
 *
 * The first needs care, because a host fault on a page with no history has two meanings. Either it
 * makes the page, or a GPU had made the page and the fault is about to fetch it. So a fault counts
 * as having made its page only once it is plainly over, and nothing has moved for it. */
#include "analyze/pages/block.h"

#include <stdlib.h>

/* With its prefetcher on, the driver makes all of the 64 KiB around a fault. */
enum { GROUP_GRAINS = (64 << 10) / GRAIN_SIZE };

struct host_touches {
    uint64_t faulted[WORDS];     /* the host faulted on these, and they have never moved */
    uint64_t made[WORDS];        /* those of them whose faults are over */
    uint64_t beside_made[WORDS]; /* the unused rest of their groups */
    uint64_t first_time, last_time;
};

static struct host_touches *touches_of(const struct page_table *table, const struct block *block) {
    struct host_touches *const touches = block->touches;
    return touches && touches->first_time >= table->last_unseen_reuse ? touches : NULL;
}

/* Another use of the page, after GPU work that began in between, ends the earlier faults. Threads
 * fault together and clocks differ, so they must also lie well back, or before all GPU work. */
static bool are_over(const struct page_table *table, const struct host_touches *touches,
                     uint64_t time, bool is_another_use) {
    return table->last_work > touches->last_time &&
           (time - touches->last_time > clock_tolerance_ns ||
            (is_another_use && table->first_work > touches->last_time));
}

static void add_groups(struct block *block, size_t word, uint64_t made) {
    const uint64_t group = (UINT64_C(1) << GROUP_GRAINS) - 1;
    for (unsigned shift = 0; shift < 64; shift += GROUP_GRAINS) {
        if (made >> shift & group)
            block->touches->beside_made[word] |= group << shift & ~block->used[word];
    }
}

static uint64_t held_by_any(const struct block *block, size_t word) {
    uint64_t grains = 0;
    for (const struct holder *holder = &block->holder; holder; holder = holder->next)
        grains |= holder->held[word];
    return grains;
}

void pages_touch_on_host(struct page_table *table, uint64_t address, uint64_t time) {
    struct block *const block = block_at(table, address, true);
    const struct span grain = span_from(address, address + 1);
    struct host_touches *touches = touches_of(table, block);
    if (touches && are_over(table, touches, time, touches->faulted[grain.word] & grain.mask)) {
        for (size_t word = 0; word < WORDS; word++) {
            touches->made[word] = touches->faulted[word];
            add_groups(block, word, touches->faulted[word]);
        }
    }
    block->is_wanted_by_host |= (held_by_any(block, grain.word) & grain.mask) != 0;
    if (block->used[grain.word] & grain.mask)
        return;
    block->used[grain.word] |= grain.mask;
    if (!touches) {
        free(block->touches);
        touches = block->touches = allocate(1, sizeof *touches);
        touches->first_time = time;
    }
    touches->faulted[grain.word] |= grain.mask;
    touches->last_time = time;
}

void block_forget_touches(struct block *block, const struct span *span) {
    block->touches->faulted[span->word] &= ~span->mask;
    block->touches->made[span->word] &= ~span->mask;
    block->touches->beside_made[span->word] &= ~span->mask;
}

/* A page that comes from the host shows too that the host's fault had made it. */
void block_move_touches(struct block *block, uint64_t base, uint64_t end, const struct move *move) {
    EACH_SPAN (span, base, end) {
        if (move->direction == TO_GPU)
            add_groups(block, span.word, block->touches->faulted[span.word] & span.mask);
        block_forget_touches(block, &span);
    }
}

static uint64_t made_on_host(const struct page_table *table, const struct block *block, size_t word,
                             const struct move *move) {
    const struct host_touches *const touches = touches_of(table, block);
    if (!touches)
        return 0;
    if (move->cause == UM_CAUSE_DRIVER_PREFETCH)
        return touches->made[word] | touches->beside_made[word];
    const bool is_no_answer = move->cause != UM_CAUSE_FAULT && move->cause != UM_CAUSE_UNKNOWN;
    return is_no_answer && are_over(table, touches, move->time, true) ? touches->faulted[word]
                                                                      : touches->made[word];
}

static enum gap gap_before_departure(const struct page_table *table, const struct block *block,
                                     const struct span *span, const struct move *move) {
    const size_t word = span->word;
    /* Advice can have the host make its page on a GPU, but then its faults do not move it. */
    if (made_on_host(table, block, word, move) & span->mask)
        return is_by_fault(move->cause) ? GAP_CERTAIN : GAP_UNLESS_ADVISED;
    const uint64_t moved =
        block->used[word] & ~(block->touches ? block->touches->faulted[word] : 0);
    return moved & ~held_by_any(block, word) & span->mask ? GAP_UNLESS_ADVISED : GAP_NONE;
}

enum gap gap_before(const struct page_table *table, const struct block *block,
                    const struct span *span, const struct move *move) {
    if (move->direction == TO_HOST)
        return gap_before_departure(table, block, span, move);
    const bool arrives_again = move->direction == TO_GPU && block->is_wanted_by_host &&
                               held_by_any(block, span->word) & span->mask;
    return arrives_again ? GAP_UNLESS_ADVISED : GAP_NONE;
}
