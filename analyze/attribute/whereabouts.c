/* Pinned memory is always on the host. Managed memory is in place where no GPU holds its pages and
 * the GPU has a mapping of them, or would get one through advice.
 *
 * On a coherent machine, malloc memory is on the host unless something shows otherwise: a sample, a
 * migration, a GPU's first touch or a prefetch. Older drivers record none of the last three, so the
 * figure is only a guess until a sample has been taken after the array's first launch.
 *
 * An array can have a million pages and as many launches. So a few evenly spread pages stand for
 * all, and the answer is kept until something has moved. */
#include "analyze/attribute/whereabouts.h"

enum { PROBES_MAX = 64 };

struct probe {
    struct page_run page;
    pattern advice;
    bool was_prefetched; /* a call sent it to a GPU, which leaves no record for a new page */
};

static struct probe probe_at(struct scene *scene, const struct instance *root, uint64_t address) {
    struct block *const block =
        root->has_history ? block_at(&scene->allocations.pages, address, false) : NULL;
    const struct advised *const calls =
        root->has_prefetches ? map_get(&scene->accounts.prefetches, root->number).pointer : NULL;
    return (struct probe){block ? *run_at(block, address) : (struct page_run){0},
                          accounts_advice(&scene->accounts, root, address, address + 1),
                          calls &&
                              advised_kinds(calls, address, address + 1) & HAS_PREFETCH_TO_GPU};
}

static bool is_on_gpu(const struct probe *probe) {
    const uint32_t marks = probe->page.marks;
    if (marks & PAGE_HAS_MOVED)
        return probe->page.holders != 0;
    return probe->was_prefetched || probe->advice & HAS_PREFER_GPU ||
           (marks & PAGE_WAS_FIRST_TOUCHED && !(probe->advice & HAS_PREFER_HOST));
}

static bool is_in_reach(const struct probe *probe) {
    return probe->page.marks & PAGE_MAPPED ||
           (probe->advice & (HAS_PREFER_HOST | HAS_READ_MOSTLY)) == HAS_PREFER_HOST;
}

static bool is_in_peers_reach(const struct probe *probe) {
    return !(probe->advice & HAS_READ_MOSTLY) &&
           (probe->page.marks & PAGE_MAPPED ||
            probe->advice & (HAS_ACCESSED_BY_GPU | HAS_PREFER_GPU));
}

static struct host_part probe_pages(struct scene *scene, struct instance *array, bool is_mapped,
                                    bool trusts_calls) {
    const uint64_t size = array->end - array->base;
    const uint64_t count = MIN(size / GRAIN_SIZE + 1, PROBES_MAX), step = size / count;
    uint64_t in_place = 0, evicted = 0;
    struct host_part part = {0};
    for (uint64_t i = 0; i < count; i++) {
        struct probe probe = probe_at(scene, root_of(array), array->base + i * step + step / 2);
        probe.was_prefetched &= trusts_calls;
        probe.advice = is_mapped ? 0 : probe.advice; /* it moves no malloc memory that exists */
        part.mapped_holders |= is_in_peers_reach(&probe) ? probe.page.holders : 0;
        if (is_on_gpu(&probe) || !(is_mapped || is_in_reach(&probe)))
            continue;
        in_place++;
        evicted += (probe.page.marks & PAGE_EVICTED) != 0;
        part.advice |= (uint32_t)probe.advice;
    }
    part.bytes = prorate(size, in_place, count);
    part.evicted_bytes = prorate(size, evicted, count);
    return part;
}

/* Before the check, what a sample found untouched may have been filled by the host since. */
static uint64_t sampled_on_host(const struct placement *samples, const struct instance *array) {
    uint64_t elsewhere = 0;
    for (size_t i = 0; samples && i < samples->slices.count; i++) {
        const struct um_residency *const slice = &samples->slices.items[i];
        const uint64_t base = MAX(slice->address, array->base);
        const uint64_t end = MIN(range_end(slice->address, slice->bytes), array->end);
        const uint64_t bytes = samples->checked_at
                                   ? slice->bytes - MIN(slice->host_bytes, slice->bytes)
                                   : slice->gpu_bytes;
        elsewhere += base < end ? prorate(end - base, bytes, slice->bytes) : 0;
    }
    return array->end - array->base - MIN(elsewhere, array->end - array->base);
}

static struct host_part locate_malloc_memory(struct scene *scene, struct instance *array) {
    const struct placement *const samples =
        accounts_known_placement(&scene->accounts, root_of(array));
    const bool is_guess = scene->catalog.has_gpu_node && !(samples && samples->checked_at);
    const uint64_t recorded = scene->catalog.has_gpu_node
                                  ? probe_pages(scene, array, true, is_guess).bytes
                                  : array->end - array->base;
    return (struct host_part){MIN(recorded, sampled_on_host(samples, array)), .is_guess = is_guess};
}

struct placement *find_whereabouts(struct scene *scene, struct instance *array) {
    const struct instance *const root = root_of(array);
    const bool is_always_mapped = array->kind == KIND_SYSTEM && scene->catalog.is_coherent;
    if (array->kind != KIND_PINNED && !is_always_mapped && !root->has_advice && !root->has_mapping)
        return NULL;
    struct placement *const placement = accounts_placement(&scene->accounts, array);
    if (array->kind == KIND_PINNED)
        placement->on_host = (struct host_part){.bytes = array->end - array->base};
    else if (placement->version != scene->page_version + 1)
        placement->on_host = is_always_mapped ? locate_malloc_memory(scene, array)
                                              : probe_pages(scene, array, false, true);
    placement->version = scene->page_version + 1;
    return placement;
}
