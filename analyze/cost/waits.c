#include "analyze/cost/waits.h"

#include "analyze/cost/constants.h"
#include "analyze/owners/allocation_map.h"

#include <stdlib.h>

static const struct pace gpu_pace = {.burst_gap_ns = GPU_BURST_GAP_NS, .latency_ns = GPU_FAULT_NS};
static const struct pace host_pace = {.burst_gap_ns = HOST_BURST_GAP_NS,
                                      .latency_ns = HOST_FAULT_NS};

struct stretch *waits_add_gpu(struct waits *waits, struct gpu_slot gpu) {
    while (waits->gpus.count <= gpu.number)
        VECTOR_PUSH(&waits->gpus, allocate(1, sizeof(struct stretch)));
    return waits->gpus.items[gpu.number];
}

static inline void add_to_bulk(struct bulk *bulk, const struct um_migration *record) {
    if (record->bytes < bulk->least_bytes)
        return;
    if (record->bytes / 4 >= bulk->least_bytes)
        *bulk = (struct bulk){.least_bytes = record->bytes / 2};
    bulk->bytes += record->bytes;
    bulk->ns += record->duration;
}

static uint64_t prefetch_time(const struct bulk *bulk, uint64_t bytes) {
    const double rate = (double)bulk->bytes / (double)MAX(bulk->ns, 1);
    const double ns =
        (double)bytes / (rate > PCIE_RATE_MAX || rate <= 0 ? MAX(rate, PCIE_PREFETCH_RATE)
                                                           : MIN(rate, PCIE_PREFETCH_RATE));
    return (uint64_t)MIN(ns, (double)INT64_MAX);
}

/* A recorded stall is a floor, since a fault waits a while before the driver sees it. */
static uint64_t wait_of(const struct stretch *stretch) {
    const struct pauses *const pauses = &stretch->pauses;
    uint64_t wait_ns =
        pauses->busy_ns + pauses->fitted_ns + (stretch->stall_ns ? 0 : pauses->guessed_ns);
    const uint64_t operations_ns = stretch->operations_end - stretch->operations_start;
    if (pauses->first_start >= stretch->operations_start && pauses->end <= stretch->operations_end)
        wait_ns = MIN(wait_ns, operations_ns);
    return MAX(wait_ns, stretch->stall_ns);
}

struct verdict {
    uint64_t extra_ns; /* the wait beyond the owners' own copy time */
    bool is_hidden;
};

/* One call covers an allocation, with all of its pieces. */
static uint64_t time_of_calls(struct instance *owner, uint64_t bytes, uint64_t all_bytes) {
    const struct instance *const root = root_of(owner);
    return prorate(PREFETCH_CALL_NS, bytes, MIN(root->end - root->base, all_bytes));
}

static void settle_share(struct waits *waits, const struct stretch *stretch,
                         const struct verdict *verdict, struct wait_share share) {
    struct keyed_tally *const entry = accounts_entry(waits->accounts, share.owner, share.key);
    const struct pending own = entry->pending;
    const struct pending *const all = &stretch->all;
    const bool is_host = stretch == &waits->host;
    const uint64_t wait_ns =
        own.busy_ns + (all->faults ? prorate(verdict->extra_ns, own.faults, all->faults)
                                   : prorate(verdict->extra_ns, own.bytes, all->bytes));
    const uint64_t call_ns = time_of_calls(share.owner, own.bytes, all->bytes);
    const uint64_t left_ns =
        own.bytes ? call_ns + prefetch_time(is_host ? &waits->to_host : &waits->to_gpu, own.bytes)
                  : wait_ns / CREATING_SHARE;
    const uint64_t spared_ns = wait_ns - MIN(wait_ns, left_ns);
    if (is_host)
        tally_add(&entry->tally,
                  &(struct tally){.host_wait_ns = wait_ns, .host_spared_ns = spared_ns});
    else if (verdict->is_hidden)
        entry->tally.hidden_ns += wait_ns;
    else
        tally_add(&entry->tally,
                  &(struct tally){.gpu_wait_ns = wait_ns, .gpu_spared_ns = spared_ns});
    entry->pending = (struct pending){0};
    release_instance(waits->accounts, share.owner);
}

static void settle(struct waits *waits, struct stretch *stretch, uint64_t time) {
    if (stretch->all.bytes == 0 && stretch->shares.count == 0) {
        stretch->stall_ns = stretch->idle_stall_ns = 0;
        return;
    }
    pauses_close(&stretch->pauses, stretch == &waits->host ? &host_pace : &gpu_pace);
    const uint64_t wait_ns = wait_of(stretch);
    stretch->earlier_waits_ns += wait_ns + stretch->idle_stall_ns;
    const uint64_t until = MIN(time, stretch->kernels_end);
    const uint64_t running_ns = until - MIN(until, stretch->kernels_start);
    const struct verdict verdict = {.extra_ns = wait_ns - MIN(wait_ns, stretch->all.busy_ns),
                                    .is_hidden =
                                        running_ns >= LONG_KERNEL_NS &&
                                        stretch->earlier_waits_ns < running_ns / HIDDEN_SHARE};
    for (size_t i = 0; i < stretch->shares.count; i++)
        settle_share(waits, stretch, &verdict, stretch->shares.items[i]);
    stretch->shares.count = stretch->load = 0;
    stretch->all = (struct pending){0};
    stretch->stall_ns = stretch->idle_stall_ns = 0;
    pauses_reset(&stretch->pauses);
}

void waits_add_migration(struct waits *waits, const struct um_event *event, enum side waiting,
                         struct gpu_slot gpu, bool is_padding) {
    const struct um_migration *const record = &event->migration;
    if (record->direction != UM_COUNTER_DTOD)
        add_to_bulk(record->direction == UM_COUNTER_HTOD ? &waits->to_gpu : &waits->to_host,
                    record);
    if (waiting == SIDE_NONE || record->bytes == 0)
        return;
    if (waiting == SIDE_GPU && waits->host.all.bytes > 0)
        settle(waits, &waits->host, event->time);
    struct stretch *const stretch = waits_stretch(waits, waiting, gpu);
    const bool is_faulted = record->cause == UM_CAUSE_FAULT;
    pauses_add(&stretch->pauses, waiting == SIDE_HOST ? &host_pace : &gpu_pace, event->time,
               event->time + MIN(record->duration, INT32_MAX), record->address,
               record->cause == UM_CAUSE_EVICTION ? 0 : record->bytes, is_faulted);
    stretch->all.bytes += record->bytes;
    stretch->all.busy_ns += is_padding ? 0 : record->duration;
    stretch->all.faults += is_faulted ? WHOLE_FAULT : 0;
    /* A GPU's stretch waits for the end of its fault, if it has had any. */
    if (stretch->load >= (stretch->stall_ns ? 2 * LOAD_MAX : LOAD_MAX))
        settle(waits, stretch, event->time);
}

void waits_add_stall(struct waits *waits, struct gpu_slot gpu, uint64_t end, uint64_t stall_ns,
                     bool has_moved) {
    struct stretch *const stretch = waits_stretch(waits, SIDE_GPU, gpu);
    stretch->stall_ns += has_moved ? stall_ns : 0;
    stretch->idle_stall_ns += has_moved ? 0 : stall_ns;
    if (stretch->load >= LOAD_MAX)
        settle(waits, stretch, end);
}

static void end_stretch(struct waits *waits, struct stretch *stretch, uint64_t time) {
    settle(waits, stretch, time);
    stretch->operations_start = stretch->operations_end = 0;
    stretch->kernels_start = stretch->kernels_end = 0;
    stretch->earlier_waits_ns = 0;
}

static void watch_end(struct waits *waits, const struct stretch *stretch) {
    const uint64_t end = stretch->operations_end + clock_tolerance_ns;
    if (stretch->operations_end > 0 && (waits->next_end == 0 || end < waits->next_end))
        waits->next_end = end;
}

void waits_leave_operations(struct waits *waits, uint64_t time) {
    waits->next_end = 0;
    for (size_t i = 0; i < waits->gpus.count; i++) {
        struct stretch *const stretch = waits->gpus.items[i];
        if (stretch->operations_end > 0 && time >= stretch->operations_end + clock_tolerance_ns)
            end_stretch(waits, stretch, time);
        watch_end(waits, stretch);
    }
}

/* Operations that overlap make one stretch. */
void waits_start_operation(struct waits *waits, const struct um_event *event, struct gpu_slot gpu) {
    settle(waits, &waits->host, event->time);
    struct stretch *const stretch = waits_stretch(waits, SIDE_GPU, gpu);
    const uint64_t end = event->time + MIN(event->operation.duration, INT64_MAX / 2);
    if (event->time >= stretch->operations_end) {
        end_stretch(waits, stretch, event->time);
        stretch->operations_start = event->time;
    }
    stretch->operations_end = MAX(stretch->operations_end, end);
    watch_end(waits, stretch);
    if (event->operation.kind != UM_OPERATION_KERNEL)
        return;
    if (event->time >= stretch->kernels_end) {
        settle(waits, stretch, event->time);
        stretch->kernels_start = event->time;
        stretch->earlier_waits_ns = 0;
    }
    stretch->kernels_end = MAX(stretch->kernels_end, end);
}

void waits_finish(struct waits *waits) {
    settle(waits, &waits->host, UINT64_MAX);
    free(waits->host.shares.items);
    for (size_t i = 0; i < waits->gpus.count; i++) {
        settle(waits, waits->gpus.items[i], UINT64_MAX);
        free(waits->gpus.items[i]->shares.items);
        free(waits->gpus.items[i]);
    }
    free(waits->gpus.items);
}
