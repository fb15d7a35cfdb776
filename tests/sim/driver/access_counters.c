/* A GPU's access counters, which fetch a block of host memory that it uses through a mapping. No
 * trap can count single accesses, so what counts is how much of the block has been used. */
#include "tests/sim/driver/access_counters.h"

#include "tests/sim/driver/ledger.h"

enum { NOTIFICATION_NS = 30000 };

static bool is_dense(const struct sim_block *block, int gpu) {
    size_t marked = 0;
    for (size_t i = 0; i < block->page_count; i++)
        marked += !!((block->pages[i].counted | block->pages[i].resident) & SIM_BIT(gpu));
    return marked * 100 > block->page_count * SIM_DENSITY_PERCENT;
}

static void fetch(struct sim_block *block, int gpu, struct sim_actor *actor) {
    for (struct sim_page *page = block->pages; page < block->pages + block->page_count; page++) {
        if (sim_counters_of(page) & SIM_BIT(gpu))
            page->planned_cause =
                page->counted & SIM_BIT(gpu) ? SIM_CAUSE(ACCESS_COUNTERS) : SIM_CAUSE(PREFETCH);
    }
    sim_spend(actor, NOTIFICATION_NS);
    sim_block_move(block, gpu, NULL, actor);
}

void sim_count_access(struct sim_block *block, size_t page, int gpu, struct sim_actor *actor) {
    const size_t big_page = SIM_BIG_PAGE_BYTES / sim_settings()->page_size;
    const size_t first = page / big_page * big_page;
    for (size_t i = first; i < SIM_MIN(first + big_page, block->page_count); i++)
        block->pages[i].counted |= sim_counters_of(&block->pages[i]) & SIM_BIT(gpu);
    if (is_dense(block, gpu))
        fetch(block, gpu, actor);
    sim_block_settle(block, actor);
    sim_catch_up(actor);
}
