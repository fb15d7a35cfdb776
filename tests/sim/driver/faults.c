#include "tests/sim/driver/access_counters.h"
#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/model.h"
#include "tests/sim/sim.h"

enum {
    CPU_FAULT_NS = 20000,
    GPU_FAULT_NS = 50000,
    THRASH_WINDOW_NS = 500000,
    DETECTION_NS = 1000,
    THROTTLE_NS = 500000,
    CALM_NS = 1000000000,
    MOVES_TO_THRASH = 3,
    THROTTLES_TO_PIN = 10,
};

struct fault {
    struct sim_block *block;
    struct sim_page *page;
    int processor;
    bool is_write;
    struct sim_actor actor;
    struct sim_page *batch[SIM_BATCH_MAX]; /* the pages that fault at once; `page` is one */
    size_t batch_size;
};

static bool can_cpu_map_gpus(void) {
    return sim_can_reach(SIM_CPU, SIM_CPU + 1);
}

static bool is_pinned(const struct sim_page *page) {
    return page->is_thrashing && (can_cpu_map_gpus() || page->throttles >= THROTTLES_TO_PIN);
}

/* Where the page will live, in the driver's order of precedence. */
static int choose_home(const struct sim_page *page, int faulter) {
    const int holder = sim_first_of(page->resident), preferred = sim_first_of(page->preferred);
    if (page->is_read_mostly || preferred == faulter)
        return faulter;
    if (is_pinned(page) && holder != SIM_NOWHERE) {
        if (can_cpu_map_gpus() && holder == SIM_CPU)
            return faulter;
        return sim_can_reach(faulter, holder) ? holder : SIM_CPU;
    }
    if (preferred != SIM_NOWHERE && sim_can_reach(faulter, preferred))
        return preferred;
    return faulter;
}

/* A GPU's threads also fault on the neighbours that exist and that it cannot use. */
static void gather_batch(struct fault *fault) {
    const size_t size = fault->processor == SIM_CPU ? 1 : sim_settings()->fault_batch;
    const size_t first = (size_t)(fault->page - fault->block->pages) / size * size;
    for (size_t i = first; i < SIM_MIN(first + size, fault->block->page_count); i++) {
        struct sim_page *const page = &fault->block->pages[i];
        const bool is_usable = (page->resident | page->mapped) & SIM_BIT(fault->processor);
        if (page == fault->page || (page->resident && !is_usable))
            fault->batch[fault->batch_size++] = page;
    }
}

/* Notes a move of the page, and says whether that is the one that makes it a thrashing page. */
static bool begins_to_thrash(struct sim_page *page, int faulter) {
    const uint64_t calm = sim_modelled_time() - page->last_move;
    if (!page->resident || page->is_read_mostly || page->resident & SIM_BIT(faulter) ||
        choose_home(page, faulter) != faulter)
        return false;
    page->quick_moves = page->last_move && calm < THRASH_WINDOW_NS ? page->quick_moves + 1 : 0;
    page->last_move = sim_modelled_time();
    if (calm > CALM_NS) {
        page->is_thrashing = false;
        page->throttles = 0;
    }
    if (page->is_thrashing || page->quick_moves < MOVES_TO_THRASH)
        return false;
    page->is_thrashing = true;
    return true;
}

static uintptr_t address_of(const struct fault *fault, const struct sim_page *page) {
    return fault->block->address + (size_t)(page - fault->block->pages) * sim_settings()->page_size;
}

static void detect_thrashing(struct fault *fault) {
    uint64_t cost = 0;
    for (size_t i = 0; i < fault->batch_size; i++) {
        struct sim_page *const page = fault->batch[i];
        if (!begins_to_thrash(page, fault->processor))
            continue;
        const uint8_t involved = page->resident | SIM_BIT(fault->processor);
        cost = DETECTION_NS;
        sim_report(&fault->actor, (struct sim_record){.subkind = SIM_COUNTER(THRASHING),
                                                      .value = sim_settings()->page_size,
                                                      .start = fault->actor.time,
                                                      .address = address_of(fault, page),
                                                      .device = (uint32_t)fault->processor - 1,
                                                      .peer = involved >> 1,
                                                      .flags = involved & SIM_BIT(SIM_CPU)});
    }
    sim_spend(&fault->actor, cost);
}

/* Each page of the batch gets a record, but they wait together. */
static void throttle(struct fault *fault) {
    uint64_t cost = 0;
    for (size_t i = 0; i < fault->batch_size; i++) {
        struct sim_page *const page = fault->batch[i];
        if (!page->is_thrashing || is_pinned(page))
            continue;
        page->throttles++;
        cost = THROTTLE_NS;
        sim_report(&fault->actor, (struct sim_record){.subkind = SIM_COUNTER(THROTTLING),
                                                      .start = fault->actor.time,
                                                      .end = fault->actor.time + cost,
                                                      .address = address_of(fault, page),
                                                      .device = (uint32_t)fault->processor - 1,
                                                      .flags = fault->processor == SIM_CPU});
    }
    sim_spend(&fault->actor, cost);
}

/* The largest aligned region around the fault that is more than 51% there, counting the fault's
 * own 64 KiB. A first touch at the preferred location takes the whole block. A GPU maps host memory
 * 64 KiB at a time, which makes that slower than migrating it, as it was on two real machines. */
static void find_dense_region(const struct fault *fault, int home, size_t *first, size_t *end) {
    const struct sim_block *block = fault->block;
    const size_t index = (size_t)(fault->page - block->pages);
    const size_t big_page = SIM_BIG_PAGE_BYTES / sim_settings()->page_size;
    *first = 0;
    *end = block->page_count;
    if ((!block->holders && fault->page->preferred == SIM_BIT(home)) ||
        fault->page->unaware & SIM_BIT(fault->processor))
        return;
    const bool is_mapping = home == SIM_CPU && fault->processor != SIM_CPU;
    const size_t largest = is_mapping ? big_page : SIM_BLOCK_BYTES / sim_settings()->page_size;
    for (size_t size = big_page; size <= largest; size *= 2) {
        const size_t low = index / size * size, high = SIM_MIN(low + size, block->page_count);
        size_t marked = 0;
        for (size_t i = low; i < high; i++)
            marked += i / big_page == index / big_page ||
                      block->pages[i].readable & SIM_BIT(fault->processor);
        if (marked * 100 > (high - low) * SIM_DENSITY_PERCENT) {
            *first = low;
            *end = high;
        }
    }
}

static bool may_follow(const struct sim_page *page, const struct fault *fault, int home) {
    return !page->is_thrashing && !(page->readable & SIM_BIT(fault->processor)) &&
           (!page->preferred || page->preferred == SIM_BIT(home) || page->is_read_mostly);
}

/* Pages of the batch that belong elsewhere are left for a fault of their own. */
static void narrow_batch(struct fault *fault, int home) {
    size_t kept = 0;
    for (size_t i = 0; i < fault->batch_size; i++)
        if (choose_home(fault->batch[i], fault->processor) == home)
            fault->batch[kept++] = fault->batch[i];
    fault->batch_size = kept;
}

static void bring_pages(struct fault *fault) {
    const int home = choose_home(fault->page, fault->processor);
    narrow_batch(fault, home);
    size_t first = 0, end = 0;
    if (!fault->page->is_thrashing)
        find_dense_region(fault, home, &first, &end);
    struct sim_page *const pages = fault->block->pages;
    for (size_t i = first; i < end; i++)
        if (may_follow(&pages[i], fault, home))
            pages[i].planned_cause = SIM_CAUSE(PREFETCH);
    for (size_t i = 0; i < fault->batch_size; i++)
        fault->batch[i]->planned_cause = SIM_CAUSE(COHERENCE);
    const bool is_made_from_afar =
        !fault->page->resident && fault->processor == SIM_CPU && home != SIM_CPU;
    sim_block_move(fault->block, home, fault->is_write ? fault->page : NULL, &fault->actor);

    const uint8_t cause = is_pinned(fault->page) ? SIM_MAP_CAUSE(THRASHING) : SIM_MAP_CAUSE(POLICY);
    for (size_t i = 0; i < fault->batch_size; i++)
        sim_page_map(fault->batch[i], fault->processor, cause);
    for (size_t i = first; i < end && is_made_from_afar; i++)
        pages[i].unaware = pages[i].resident & SIM_BIT(home) & (uint8_t)~pages[i].readable;
    for (size_t i = first; i < end; i++)
        if (may_follow(&pages[i], fault, home))
            sim_page_map(&pages[i], fault->processor, cause);
    sim_block_settle(fault->block, &fault->actor);
}

static void serve(struct fault *fault, uintptr_t pc) {
    const bool is_cpu = fault->processor == SIM_CPU;
    const uint64_t half_cost = (is_cpu ? CPU_FAULT_NS : GPU_FAULT_NS) / 2;
    gather_batch(fault);
    /* The host faults on one page at a time, which would give a batch's pages unlike histories. */
    if (!is_cpu || sim_settings()->fault_batch == 1) {
        detect_thrashing(fault);
        throttle(fault);
    }
    struct sim_record record = {
        .subkind = is_cpu ? SIM_COUNTER(CPU_PAGE_FAULT_COUNT) : SIM_COUNTER(GPU_PAGE_FAULT),
        /* A real group holds many faults; any number above 1 keeps the two counts apart. */
        .value = is_cpu ? pc : 2 + (uint64_t)(fault->page - fault->block->pages) % 7,
        .start = sim_spend(&fault->actor, half_cost),
        .address = address_of(fault, fault->page),
        .device = (uint32_t)fault->processor - 1,
        .flags = fault->is_write ? CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE
                                 : CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_READ,
    };
    bring_pages(fault);
    sim_spend(&fault->actor, half_cost);
    record.end = is_cpu ? 0 : fault->actor.time;
    sim_report(&fault->actor, record);
    sim_catch_up(&fault->actor);
}

bool sim_serve_fault(uintptr_t address, int processor, bool is_write, uintptr_t pc) {
    const size_t page_size = sim_settings()->page_size;
    const size_t index = address % SIM_BLOCK_BYTES / page_size;
    sim_lock_model();
    struct sim_block *block = sim_block_at(address);
    const bool is_in_use = block && index < block->page_count;
    if (is_in_use) {
        struct sim_page *page = &block->pages[index];
        struct fault fault = {
            .block = block,
            .page = page,
            .processor = processor,
            .is_write = is_write,
            .actor = sim_current_actor(),
        };
        /* Another thread may have brought the page meanwhile. */
        const bool is_denied = !((is_write ? page->writable : page->readable) & SIM_BIT(processor));
        if (is_denied && page->mapped & SIM_BIT(processor))
            sim_count_access(block, index, processor, &fault.actor);
        else if (is_denied)
            serve(&fault, pc);
    }
    sim_unlock_model();
    return is_in_use;
}
