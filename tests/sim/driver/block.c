#include "tests/sim/driver/block.h"

#include "tests/sim/driver/ledger.h"

#include <sys/mman.h>

enum { COPY_LATENCY_NS = 1500 };

static uint64_t arrivals;

bool sim_can_reach(int processor, int memory) {
    if (processor == memory || memory == SIM_CPU)
        return true;
    if (processor == SIM_CPU)
        return sim_settings()->is_coherent && sim_settings()->numa_node >= 0;
    return !sim_settings()->lacks_peer_access;
}

int sim_first_of(uint8_t processors) {
    return processors ? __builtin_ctz(processors) : SIM_NOWHERE;
}

void sim_page_map(struct sim_page *page, int processor, uint8_t cause) {
    if ((page->resident | page->mapped | page->preferred) & SIM_BIT(processor) ||
        page->is_read_mostly)
        return;
    page->mapped |= SIM_BIT(processor);
    page->newly_mapped |= SIM_BIT(processor);
    page->map_cause = cause;
}

uint8_t sim_counters_of(const struct sim_page *page) {
    const bool may_move = page->resident == SIM_BIT(SIM_CPU) && !page->preferred &&
                          !page->is_thrashing && sim_settings()->has_access_counters;
    return may_move ? page->mapped : 0;
}

static uintptr_t page_address(const struct sim_block *block, size_t page) {
    return block->address + page * sim_settings()->page_size;
}

/* Pages with the same non-zero key are handled together, as one record or one system call. */
typedef int page_key(const struct sim_page *page, int processor);

static bool next_run(const struct sim_block *block, page_key *key, int processor, size_t *first,
                     size_t *end) {
    for (*first = *end; *first < block->page_count; ++*first) {
        const int value = key(&block->pages[*first], processor);
        if (!value)
            continue;
        *end = *first + 1;
        while (*end < block->page_count && key(&block->pages[*end], processor) == value)
            ++*end;
        return true;
    }
    return false;
}

static int copy_key(const struct sim_page *page, int destination) {
    if (!page->planned_cause || !page->resident || page->resident & SIM_BIT(destination))
        return 0;
    return page->planned_cause << 8 | sim_first_of(page->resident);
}

static void report_copy(const struct sim_block *block, size_t first, size_t end, int source,
                        int destination, struct sim_actor *actor) {
    struct sim_record record = {
        .subkind = source == SIM_CPU        ? SIM_COUNTER(BYTES_TRANSFER_HTOD)
                   : destination == SIM_CPU ? SIM_COUNTER(BYTES_TRANSFER_DTOH)
                                            : SIM_COUNTER(BYTES_TRANSFER_DTOD),
        .value = (end - first) * sim_settings()->page_size,
        .address = page_address(block, first),
        .device = (uint32_t)(destination == SIM_CPU ? source : destination) - 1,
        .peer = (uint32_t)source - 1,
        .flags = block->pages[first].planned_cause,
    };
    record.start = sim_spend(actor, COPY_LATENCY_NS + record.value / SIM_LINK_BYTES_PER_NS);
    record.end = actor->time;
    sim_report(actor, record);
}

static bool is_staged(int source, int destination) {
    return destination != SIM_CPU && !sim_can_reach(destination, source);
}

/* Between GPUs without peer access, all of the block's pages first go to the host. */
static void report_copies(const struct sim_block *block, int destination, struct sim_actor *actor) {
    for (size_t first, end = 0; next_run(block, copy_key, destination, &first, &end);) {
        const int source = sim_first_of(block->pages[first].resident);
        if (is_staged(source, destination))
            report_copy(block, first, end, source, SIM_CPU, actor);
    }
    for (size_t first, end = 0; next_run(block, copy_key, destination, &first, &end);) {
        const int source = sim_first_of(block->pages[first].resident);
        report_copy(block, first, end, is_staged(source, destination) ? SIM_CPU : source,
                    destination, actor);
    }
}

static void copy_planned(struct sim_block *block, int destination, const struct sim_page *written,
                         struct sim_actor *actor) {
    report_copies(block, destination, actor);
    for (struct sim_page *page = block->pages; page < block->pages + block->page_count; page++) {
        if (!page->planned_cause)
            continue;
        const bool is_copy = page->is_read_mostly && page != written;
        const uint8_t resident = (is_copy ? page->resident : 0) | SIM_BIT(destination);
        if (resident != page->resident)
            page->mapped = page->counted = 0;
        if (!(page->resident & resident & SIM_BIT(destination)) ||
            page->planned_cause == SIM_CAUSE(USER))
            block->arrival[destination] = ++arrivals;
        page->resident = resident;
        page->planned_cause = page->unaware = 0;
    }
}

static void evict(struct sim_block *block, int gpu, struct sim_actor *actor) {
    struct sim_page *const end = block->pages + block->page_count;
    bool was_here[SIM_MAX_PAGES] = {false};
    for (struct sim_page *page = block->pages; page < end; page++) {
        was_here[page - block->pages] = page->resident & SIM_BIT(gpu);
        if (page->resident == SIM_BIT(gpu))
            page->planned_cause = SIM_CAUSE(EVICTION);
    }
    copy_planned(block, SIM_CPU, NULL, actor);
    for (struct sim_page *page = block->pages; page < end; page++) {
        page->resident &= (uint8_t)~SIM_BIT(gpu);
        if (was_here[page - block->pages] && sim_settings()->is_coherent)
            sim_page_map(page, gpu, SIM_MAP_CAUSE(EVICTION));
    }
    sim_block_settle(block, actor);
}

/* Age is that of the last arrival or prefetch: using a resident page does not refresh it. */
void sim_make_room(int gpu, uint64_t wanted, struct sim_actor *actor) {
    const uint64_t capacity = sim_room_on(gpu - 1) / SIM_BLOCK_BYTES;
    for (;;) {
        struct sim_block *oldest = NULL;
        uint64_t used = 0;
        for (struct sim_block *block = sim_blocks(); block < sim_blocks() + SIM_BLOCKS; block++) {
            if (!(block->holders & SIM_BIT(gpu)))
                continue;
            used++;
            if (!oldest || block->arrival[gpu] < oldest->arrival[gpu])
                oldest = block;
        }
        if (!oldest || used + wanted <= capacity)
            return;
        evict(oldest, gpu, actor);
    }
}

void sim_block_move(struct sim_block *block, int destination, const struct sim_page *written,
                    struct sim_actor *actor) {
    if (destination != SIM_CPU && !(block->holders & SIM_BIT(destination)))
        sim_make_room(destination, 1, actor);
    copy_planned(block, destination, written, actor);
}

static int new_mapping_key(const struct sim_page *page, int processor) {
    if (!(page->newly_mapped & SIM_BIT(processor)))
        return 0;
    return page->map_cause << 8 | sim_first_of(page->resident);
}

static void report_mappings(struct sim_block *block, int processor, struct sim_actor *actor) {
    for (size_t first, end = 0; next_run(block, new_mapping_key, processor, &first, &end);) {
        const struct sim_page *page = &block->pages[first];
        sim_report(actor, (struct sim_record){.subkind = SIM_COUNTER(REMOTE_MAP),
                                              .value = (end - first) * sim_settings()->page_size,
                                              .start = sim_spend(actor, 1000),
                                              .address = page_address(block, first),
                                              .device = (uint32_t)processor - 1,
                                              .peer = (uint32_t)sim_first_of(page->resident) - 1,
                                              .flags = page->map_cause});
    }
}

static int protection_of(uint8_t readable, uint8_t writable, int processor) {
    return (readable & SIM_BIT(processor) ? PROT_READ : 0) |
           (writable & SIM_BIT(processor) ? PROT_WRITE : 0);
}

/* A mapping stays protected until the access counters have seen its use. */
static uint8_t readers_of(const struct sim_page *page) {
    const uint8_t uncounted = sim_counters_of(page) & (uint8_t)~page->counted;
    return (page->resident & (uint8_t)~page->unaware) | (page->mapped & (uint8_t)~uncounted);
}

static uint8_t writers_of(const struct sim_page *page) {
    return page->resident & (page->resident - 1) ? 0 : readers_of(page);
}

static int new_protection_key(const struct sim_page *page, int processor) {
    const int wanted = protection_of(readers_of(page), writers_of(page), processor);
    return wanted == protection_of(page->readable, page->writable, processor) ? 0 : wanted + 1;
}

static void protect(const struct sim_block *block, int processor) {
    for (size_t first, end = 0; next_run(block, new_protection_key, processor, &first, &end);) {
        const int protection = new_protection_key(&block->pages[first], processor) - 1;
        void *start = SIM_POINTER(sim_view_of(page_address(block, first), processor));
        const size_t bytes = (end - first) * sim_settings()->page_size;
        sim_require(mprotect(start, bytes, protection) == 0, "page protection failed");
        /* Spares the kernel's fault sampler faults that the real driver would have prevented. */
        if (protection != PROT_NONE)
            madvise(start, bytes, MADV_POPULATE_READ);
    }
}

void sim_block_settle(struct sim_block *block, struct sim_actor *actor) {
    struct sim_page *const end = block->pages + block->page_count;
    block->holders = 0;
    for (struct sim_page *page = block->pages; page < end; page++) {
        block->holders |= page->resident;
        if (!page->resident)
            continue;
        for (uint8_t left = page->accessed_by; left; left &= left - 1)
            if (sim_can_reach(sim_first_of(left), sim_first_of(page->resident)))
                sim_page_map(page, sim_first_of(left), SIM_MAP_CAUSE(POLICY));
    }
    for (int processor = 0; processor <= sim_settings()->devices; processor++) {
        report_mappings(block, processor, actor);
        protect(block, processor);
    }
    for (struct sim_page *page = block->pages; page < end; page++) {
        page->newly_mapped = 0;
        page->readable = readers_of(page);
        page->writable = writers_of(page);
    }
}
