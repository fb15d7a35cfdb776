/* What events do to the page table, and what that makes of them. */
#ifndef UM_PAGES_MOVES_H
#define UM_PAGES_MOVES_H

#include "analyze/pages/blocks.h"
#include "analyze/pages/flows.h"

/* Sets `flows` to what the move would be for these bytes, and changes no history. */
void pages_classify(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                    struct flows *flows);

/* Likewise, and records the move. */
void pages_move(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                struct flows *flows);

/* Records a batch as one move, where that is the same as recording each of its records: its pages
 * are alike, and it does not matter to them which one had the fault. Otherwise it returns false. */
bool pages_move_batch(struct page_table *table, const struct batch *batch, const struct move *move,
                      struct flows *flows);

void pages_flag_thrashing(struct page_table *table, uint64_t base, uint64_t end);
void pages_map_remotely(struct page_table *table, uint64_t base, uint64_t end);

/* The host writes a page under ReadMostly. A fault stands for several pages of its block. */
void pages_invalidate_copies(struct page_table *table, uint64_t address);

/* A GPU fault moved nothing in a range within one block. Returns whether it may have created it. */
bool pages_touch_on_gpu(struct page_table *table, uint64_t base, uint64_t end,
                        struct gpu_ordinal gpu, uint64_t time);

/* Pages of such a range arrive from the host, so no GPU had created it. */
void pages_disprove_touch(struct page_table *table, uint64_t base, uint64_t end);

#endif
