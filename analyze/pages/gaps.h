/* Finds the migrations that show that an earlier one went unrecorded. */
#ifndef UM_PAGES_GAPS_H
#define UM_PAGES_GAPS_H

#include "analyze/pages/blocks.h"
#include "analyze/pages/flows.h"

void pages_touch_on_host(struct page_table *table, uint64_t address, uint64_t time);

static inline void pages_begin_work(struct page_table *table, uint64_t time) {
    table->first_work = table->first_work ? table->first_work : time;
    table->last_work = time;
}

/* Anything may have moved unseen. Each page's past stays, and so does its having left a GPU for a
 * fault: whenever it next arrives there, that is a return. */
void pages_forget_places(struct page_table *table);

/* The host's faults on those of these pages that have never moved are known to have made them. */
void gaps_confirm_touches(struct block *block, uint64_t base, uint64_t end);

void gaps_drop_touches(struct block *block);

/* For pages that no GPU is known to have. */
enum gap gap_before_departure(const struct page_table *table, const struct block *block,
                              const struct page_run *run, struct address_range range,
                              const struct move *move, bool is_batch);

/* Comes before the move changes the run, which holds the range. For a batch, this is the worst
 * gap that any of its records could show. */
static inline enum gap gap_before(const struct page_table *table, const struct block *block,
                                  const struct page_run *run, struct address_range range,
                                  const struct move *move, bool is_batch) {
    if (move->direction == TO_HOST)
        return run->holders ? GAP_NONE
                            : gap_before_departure(table, block, run, range, move, is_batch);
    return move->direction == TO_GPU && block->is_wanted_by_host && run->holders
               ? GAP_UNLESS_ADVISED
               : GAP_NONE;
}

#endif
