#include "tests/sim/driver/link.h"

#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/model.h"
#include "tests/sim/sim.h"

#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A published stencil on a GH200 took 3.8 ms for 1 GiB of pinned memory, and four times as long for
 * malloc memory. */
enum { COHERENT_LINK_BYTES_PER_NS = 280, COHERENT_MALLOC_SLOWDOWN = 4 };
enum { ELEMENT_BYTES = 4 };

struct system_page {
    uintptr_t address;
    int processor;
};

static void *system_pages; /* a tsearch tree of those that were ever prefetched */

/* Of the kernel that this thread is running. */
static _Thread_local bool has_declared;
static _Thread_local uint64_t used_bytes, weighted_bytes;

static int compare_pages(const void *left, const void *right) {
    const struct system_page *const a = left, *const b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static struct system_page *system_page_at(uintptr_t address) {
    const struct system_page key = {.address = address - address % sim_settings()->page_size};
    struct system_page *const *const node = tfind(&key, &system_pages, compare_pages);
    return node ? *node : NULL;
}

void sim_place_system_page(uintptr_t address, int processor) {
    struct system_page *page = system_page_at(address);
    if (!page) {
        page = sim_checked(malloc(sizeof *page));
        page->address = address - address % sim_settings()->page_size;
        sim_checked(tsearch(page, &system_pages, compare_pages));
    }
    page->processor = processor;
}

void sim_bind(const void *data, size_t bytes, int device) {
    sim_require(sim_can_reach(SIM_CPU, device + 1), "this GPU's memory is no NUMA node");
    sim_lock_model();
    for (size_t at = 0; at < bytes; at += sim_settings()->page_size)
        sim_place_system_page((uintptr_t)data + at, device + 1);
    sim_unlock_model();
}

static bool is_mapped_remotely(uintptr_t address, int processor) {
    const struct sim_block *const block = sim_block_at(address);
    const size_t index = address % SIM_BLOCK_BYTES / sim_settings()->page_size;
    return block && index < block->page_count && block->pages[index].mapped & SIM_BIT(processor);
}

static bool is_left_elsewhere(uintptr_t address, int processor) {
    const struct system_page *const page = system_page_at(address);
    return !page || page->processor != processor;
}

static size_t bytes_where(bool (*holds)(uintptr_t, int), uintptr_t address, size_t bytes,
                          int processor) {
    const size_t page_size = sim_settings()->page_size;
    size_t total = 0;
    sim_lock_model();
    for (size_t step; bytes > 0; address += step, bytes -= step) {
        step = SIM_MIN(bytes, page_size - address % page_size);
        total += holds(address, processor) ? step : 0;
    }
    sim_unlock_model();
    return total;
}

static size_t remote_bytes(uintptr_t data, size_t bytes) {
    uintptr_t address;
    const int viewer = sim_viewer_of(data, &address);
    if (viewer != SIM_NOWHERE)
        return bytes_where(is_mapped_remotely, address, bytes, viewer);
    const int home = sim_fixed_home(data);
    if (home == SIM_NOWHERE)
        return bytes_where(is_left_elsewhere, data, bytes, sim_current_processor());
    return home == sim_current_processor() ? 0 : bytes;
}

static uint64_t time_for(uint64_t bytes) {
    return bytes / (sim_settings()->is_coherent ? (uint64_t)COHERENT_LINK_BYTES_PER_NS
                                                : (uint64_t)SIM_LINK_BYTES_PER_NS);
}

void sim_cross_link(const void *data, size_t bytes) {
    sim_take_time(time_for(remote_bytes((uintptr_t)data, bytes)));
}

/* Rounded over the whole kernel, so that many small uses are not free. */
static uint64_t use(uintptr_t data, size_t bytes) {
    const uint64_t before = time_for(weighted_bytes), remote = remote_bytes(data, bytes);
    used_bytes += remote;
    weighted_bytes +=
        remote *
        (sim_settings()->is_coherent && sim_is_malloc(data) ? COHERENT_MALLOC_SLOWDOWN : 1);
    return time_for(weighted_bytes) - before;
}

void sim_use(const void *data, size_t bytes) {
    sim_require(sim_settings()->can_use_malloc || !sim_is_malloc((uintptr_t)data),
                "a kernel uses malloc memory, which this GPU cannot reach");
    has_declared = true;
    sim_take_time(use((uintptr_t)data, bytes));
}

static bool is_in_address_space(uintptr_t address) {
    unsigned char is_present;
    const uintptr_t page = address - address % (uintptr_t)sysconf(_SC_PAGESIZE);
    return mincore(SIM_POINTER(page), 1, &is_present) == 0;
}

/* The array that a word of the argument points into. We do not know the bounds of malloc memory, so
 * there it starts at the word and has no end. */
static bool find_array(uintptr_t word, struct sim_extent *array, size_t *bytes_left) {
    uintptr_t address = word;
    if (sim_viewer_of(word, &address) != SIM_NOWHERE) {
        *array = sim_managed_extent(address);
    } else {
        address = word;
        *array = sim_fixed_extent(word);
        if (array->bytes == 0 && sim_settings()->can_use_malloc && is_in_address_space(word))
            *array = (struct sim_extent){word, SIZE_MAX - word};
    }
    *bytes_left = array->address + array->bytes - address;
    return array->bytes > 0;
}

static bool is_repeated(const uintptr_t *words, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (words[i] == words[index])
            return true;
    return false;
}

uint64_t sim_link_end_kernel(const struct sim_work *work) {
    const size_t words = work->argument_bytes / sizeof(uintptr_t);
    uintptr_t *const passed = sim_checked(calloc(words + 1, sizeof *passed));
    size_t count = 0;
    uint64_t ns = 0;
    for (size_t i = 0; i < words; i++) {
        struct sim_extent array;
        size_t bytes_left;
        if (!find_array(work->argument[i], &array, &bytes_left) || is_repeated(work->argument, i))
            continue;
        if (sim_fixed_home(array.address) <= SIM_CPU)
            passed[count++] = array.address;
        if (!has_declared)
            ns += use(work->argument[i], SIM_MIN(bytes_left, work->threads * ELEMENT_BYTES));
    }
    if (ns > 0)
        sim_take_time(ns);
    sim_lock_model();
    sim_ledger_kernel(&work->record, passed, count, used_bytes, time_for(weighted_bytes));
    sim_unlock_model();
    free(passed);
    const uint64_t link_ns = time_for(weighted_bytes);
    has_declared = false;
    used_bytes = weighted_bytes = 0;
    return link_ns;
}
