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

/* These come before the move changes the runs. */
void gaps_see_arrival(struct block *block, uint64_t base, uint64_t end);
enum gap gap_before(const struct page_table *table, const struct block *block,
                    const struct page_run *run, const struct move *move);

#endif
