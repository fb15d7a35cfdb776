/* A helper thread sweeps over the tracked system allocations at intervals. It cuts each into at
 * most SLICES_MAX slices, and asks move_pages on which node a few pages of each slice are, which
 * gives an estimate of the bytes on the host and on GPUs. Where move_pages is denied, it reads
 * numa_maps. The number of probes is capped, and the interval stretches when sweeps are slow. */
#include "lib/sources/system/residency.h"

#include "lib/base/clock.h"
#include "lib/base/descriptor_table.h"
#include "lib/base/table.h"
#include "lib/record/meta.h"
#include "lib/record/thread.h"
#include "lib/record/watched.h"
#include "lib/sources/system/page_locations.h"

#include <stdlib.h>

enum {
    STRIDE = 2 << 20,
    SLICES_MAX = 64,
    SLICE_PROBES_MIN = 16,
    SWEEP_PROBES_MAX = 32 << 10, /* a slice that changed is probed twice */
    COST_SHARE = 50,             /* sweeps take at most a fiftieth of one core */
    RECORDS_PER_MS = 2,
    STOP_MS = 10000,
};

/* The estimate last logged for a slice, and the probes that gave it. */
struct estimate {
    uint64_t key;
    uint64_t sweep, probes;
    uint64_t host_bytes, gpu_bytes;
};

struct sweep {
    uint64_t number;
    struct um_node_set gpu_nodes;
    struct um_watched *ranges;
    size_t range_count;
    struct um_residency *slices;
    size_t slice_count;
    struct um_table estimates;
};

static struct um_helper sweeper;
static _Atomic uint64_t reported_nodes[UM_NUMA_NODES_MAX / 64];

void um_residency_add_gpu_node(int32_t node) {
    if (node >= 0 && node < UM_NUMA_NODES_MAX)
        reported_nodes[node / 64] |= UINT64_C(1) << (node % 64);
}

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high) {
    return value < low ? low : value > high ? high : value;
}

static uint64_t slices_of(const struct um_watched *range) {
    return clamp(range->bytes / STRIDE, 1, SLICES_MAX);
}

static uint64_t probes_wanted(const struct um_residency *slice) {
    return clamp(slice->bytes / STRIDE, SLICE_PROBES_MIN, UINT64_MAX);
}

static bool cut_slices(struct sweep *sweep) {
    size_t count = 0;
    for (size_t i = 0; i < sweep->range_count; i++)
        count += slices_of(&sweep->ranges[i]);
    sweep->slices = calloc(count + 1, sizeof *sweep->slices);
    sweep->slice_count = 0;
    for (size_t i = 0; sweep->slices && i < sweep->range_count; i++) {
        const struct um_watched *range = &sweep->ranges[i];
        const uint64_t slices = slices_of(range);
        const uint64_t step = range->bytes / slices;
        for (uint64_t j = 0; j < slices; j++)
            sweep->slices[sweep->slice_count++] = (struct um_residency){
                .address = range->address + j * step,
                .bytes = j + 1 < slices ? step : range->bytes - j * step,
            };
    }
    return sweep->slices != NULL;
}

static bool agrees(const struct estimate *estimate, const struct um_residency *slice) {
    return estimate->host_bytes == slice->host_bytes && estimate->gpu_bytes == slice->gpu_bytes;
}

/* Each sweep probes other pages, so a slice that is split between host and GPU gives varying
 * estimates, which would look like movement. So when an estimate changes, the previous pages are
 * probed again, and the old estimate stands if they give the same result. */
static bool estimate_slice(const struct sweep *sweep, struct um_residency *slice, uint64_t probes,
                           struct estimate *estimate) {
    if (!um_slice_probe(slice, probes, sweep->number, &sweep->gpu_nodes))
        return false;
    if (estimate->probes && !agrees(estimate, slice)) {
        struct um_residency again = *slice;
        if (um_slice_probe(&again, estimate->probes, estimate->sweep, &sweep->gpu_nodes) &&
            agrees(estimate, &again)) {
            *slice = again;
            return true;
        }
    }
    *estimate = (struct estimate){estimate->key, sweep->number, probes, slice->host_bytes,
                                  slice->gpu_bytes};
    return true;
}

static bool probe_slices(struct sweep *sweep) {
    uint64_t wanted = 0;
    for (size_t i = 0; i < sweep->slice_count; i++)
        wanted += probes_wanted(&sweep->slices[i]);
    wanted = clamp(wanted, SWEEP_PROBES_MAX, UINT64_MAX);
    struct um_table earlier = sweep->estimates;
    sweep->estimates = (struct um_table){.entry_size = sizeof(struct estimate)};
    bool is_probed = true;
    for (size_t i = 0; is_probed && i < sweep->slice_count; i++) {
        struct um_residency *slice = &sweep->slices[i];
        const uint64_t probes =
            clamp(probes_wanted(slice) * SWEEP_PROBES_MAX / wanted, 1, SWEEP_PROBES_MAX);
        const struct estimate *old = um_table_find(&earlier, slice->address);
        struct estimate *estimate = um_table_put(&sweep->estimates, slice->address);
        if (estimate && old)
            *estimate = *old;
        is_probed = estimate && estimate_slice(sweep, slice, probes, estimate);
    }
    um_table_finish(&earlier);
    return is_probed;
}

/* Skips allocations that were freed during the sweep, which would look untouched. */
static void log_slices(const struct sweep *sweep, uint64_t time) {
    struct um_thread *thread = um_enter();
    if (!thread)
        return;
    const struct um_residency *slice = sweep->slices;
    for (size_t i = 0; i < sweep->range_count; i++) {
        const struct um_watched *range = &sweep->ranges[i];
        struct um_watched now;
        const bool is_live =
            um_watched_find(range->address, 1, &now, NULL) && now.serial == range->serial;
        for (uint64_t left = slices_of(range); left > 0; left--, slice++) {
            if (is_live)
                um_emit(thread, &(struct um_event){
                                    .time = time, .type = UM_EVENT_RESIDENCY, .residency = *slice});
        }
    }
    um_leave(thread);
}

static unsigned interval_ms(void) {
    return (unsigned)clamp(um_options.residency_interval_ns / UM_NS_PER_MS, 1, UINT32_MAX);
}

/* Returns how many milliseconds to wait before the next sweep. */
static unsigned take_sweep(struct sweep *sweep, bool uses_maps) {
    const uint64_t start = um_clock_read(CLOCK_THREAD_CPUTIME_ID);
    for (size_t i = 0; i < UM_NUMA_NODES_MAX / 64; i++)
        sweep->gpu_nodes.words[i] |= reported_nodes[i];
    sweep->ranges = um_watched_system_copy(&sweep->range_count);
    const uint64_t time = um_now();
    if (cut_slices(sweep) && sweep->slice_count > 0 &&
        (uses_maps ? um_slices_from_maps("", sweep->slices, sweep->slice_count, &sweep->gpu_nodes)
                   : probe_slices(sweep)))
        log_slices(sweep, time);
    free(sweep->slices);
    free(sweep->ranges);
    sweep->number++;
    const uint64_t cost = um_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    const uint64_t wait = clamp(cost * COST_SHARE / UM_NS_PER_MS, interval_ms(), UINT32_MAX);
    return (unsigned)clamp(sweep->slice_count / RECORDS_PER_MS, wait, UINT32_MAX);
}

static bool can_sample(bool uses_maps, const struct um_node_set *gpu_nodes) {
    const char *addressing = um_platform_addressing("");
    if (addressing && strcmp(addressing, "hmm") == 0) {
        if (um_options.system_memory) /* only if asked, or every HMM report would have it */
            um_note(UM_NOTE_NOT_RECORDED,
                    "Residency was not sampled: with HMM the GPU's memory is no "
                    "NUMA node, and migrations are counted instead");
        return false;
    }
    if (uses_maps && !um_slices_from_maps("", NULL, 0, gpu_nodes)) {
        um_note(UM_NOTE_NOT_RECORDED,
                "Residency was not sampled: neither move_pages nor /proc/self/numa_maps "
                "is available; they need a kernel with CONFIG_NUMA");
        return false;
    }
    if (uses_maps)
        um_note(UM_NOTE_NOT_RECORDED,
                "Residency is averaged over neighbouring allocations: move_pages was denied, so "
                "numa_maps was read; allow the call in the container's seccomp profile");
    return true;
}

static void sweep_until_stopped(struct um_helper *helper) {
    struct sweep sweep = {.estimates.entry_size = sizeof(struct estimate)};
    um_descriptors_make_private(UM_WITHOUT_STDERR); /* it opens files */
    const bool uses_maps = um_move_pages_refusal() != 0;
    um_platform_gpu_nodes("", &sweep.gpu_nodes);
    if (!can_sample(uses_maps, &sweep.gpu_nodes))
        return;
    um_coverage(0, UM_FEATURE_RESIDENCY);
    unsigned wait = interval_ms();
    for (bool is_last = false; !is_last;) {
        is_last = !um_helper_sleep(helper, wait);
        wait = take_sweep(&sweep, uses_maps);
    }
    um_table_finish(&sweep.estimates);
}

void um_residency_start(void) {
    if (um_options.residency_interval_ns > 0 &&
        !um_helper_start(&sweeper, "umprof-pages", sweep_until_stopped))
        um_note(UM_NOTE_NOT_RECORDED, "Residency was not sampled: no thread could be started; "
                                      "raise `ulimit -u`");
}

void um_residency_finish(void) {
    um_helper_stop(&sweeper, STOP_MS);
}

void um_residency_forget(void) {
    sweeper = (struct um_helper){0};
}
