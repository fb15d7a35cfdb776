#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/link.h"
#include "tests/sim/driver/model.h"

#include <sys/syscall.h>
#include <unistd.h>

struct hint {
    void (*apply)(struct sim_page *page, const struct hint *hint);
    int processor;
    CUmem_advise advice;
};

static void plan_prefetch(struct sim_page *page, const struct hint *hint) {
    (void)hint;
    page->planned_cause = SIM_CAUSE(USER);
    page->is_thrashing = false;
    page->quick_moves = page->throttles = 0;
    page->last_move = 0;
}

static void discard(struct sim_page *page, const struct hint *hint) {
    (void)hint;
    page->resident = page->mapped = page->counted = 0;
}

static void advise(struct sim_page *page, const struct hint *hint) {
    switch (hint->advice) {
    case CU_MEM_ADVISE_SET_READ_MOSTLY:
        page->is_read_mostly = true;
        page->mapped = 0;
        break;
    case CU_MEM_ADVISE_UNSET_READ_MOSTLY:
        page->is_read_mostly = false;
        if (page->resident & page->preferred)
            page->resident = page->preferred;
        page->resident &= (uint8_t)-page->resident;
        break;
    case CU_MEM_ADVISE_SET_PREFERRED_LOCATION:
        page->preferred = SIM_BIT(hint->processor);
        page->mapped &= (uint8_t)~page->preferred;
        break;
    case CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION:
        page->preferred = 0;
        break;
    case CU_MEM_ADVISE_SET_ACCESSED_BY:
        page->accessed_by |= SIM_BIT(hint->processor);
        break;
    case CU_MEM_ADVISE_UNSET_ACCESSED_BY:
        page->accessed_by &= (uint8_t)~SIM_BIT(hint->processor);
        break;
    }
}

/* Really moves the page, on a machine that has such a node. */
static void move_to_node(uintptr_t address, int processor) {
    const void *page = SIM_POINTER(address);
    const int node = processor == SIM_CPU ? 0 : sim_settings()->numa_node;
    int status;
    syscall(SYS_move_pages, 0, 1L, &page, &node, &status, 0);
}

/* Malloc memory can move only to a GPU that is a NUMA node, and is reported page by page. */
static void prefetch_system_page(uintptr_t address, int processor, struct sim_actor *actor) {
    move_to_node(address, processor);
    sim_place_system_page(address, processor);
    const uint64_t start = sim_spend(actor, 1500);
    sim_report(actor, (struct sim_record){
                          .subkind = processor == SIM_CPU ? SIM_COUNTER(BYTES_TRANSFER_DTOH)
                                                          : SIM_COUNTER(BYTES_TRANSFER_HTOD),
                          .value = sim_settings()->page_size,
                          .start = start,
                          .end = actor->time,
                          .address = address,
                          .device = processor == SIM_CPU ? 0 : (uint32_t)processor - 1,
                          .flags = SIM_CAUSE(USER)});
}

static void apply_to_range(uintptr_t address, size_t bytes, const struct hint *hint) {
    const size_t page_size = sim_settings()->page_size;
    const uintptr_t end = address + bytes;
    const bool is_prefetch = hint->apply == plan_prefetch;
    sim_lock_model();
    struct sim_actor actor = sim_current_actor();
    for (address -= address % page_size; address < end; address += page_size) {
        struct sim_block *block = sim_block_at(address);
        const size_t index = address % SIM_BLOCK_BYTES / page_size;
        if (!block || index >= block->page_count) {
            if (is_prefetch && sim_settings()->is_coherent && sim_settings()->numa_node >= 0)
                prefetch_system_page(address, hint->processor, &actor);
            continue;
        }
        hint->apply(&block->pages[index], hint);
        if (index + 1 < block->page_count && address + page_size < end)
            continue;
        if (is_prefetch)
            sim_block_move(block, hint->processor, NULL, &actor);
        sim_block_settle(block, &actor);
    }
    sim_catch_up(&actor);
    sim_unlock_model();
}

void sim_prefetch(uintptr_t address, size_t bytes, int processor) {
    apply_to_range(address, bytes, &(struct hint){.apply = plan_prefetch, .processor = processor});
}

void sim_discard(uintptr_t address, size_t bytes) {
    apply_to_range(address, bytes, &(struct hint){.apply = discard});
}

void sim_advise(uintptr_t address, size_t bytes, CUmem_advise advice, int processor) {
    apply_to_range(address, bytes, &(struct hint){advise, processor, advice});
}
