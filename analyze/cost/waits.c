/* The wait of a stretch is the time of its copies plus the fixed cost of its faults, which
 * pauses.c estimates. When the stretch ends, each array is charged its own copy time, and a share
 * of the rest by its number of faults. What a fix would spare is that wait, less the time that a
 * prefetch of the same bytes would take. */
#include "analyze/cost/waits.h"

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
    const double copy_rate = 1000 * (double)bulk->bytes / (double)MAX(bulk->ns, 1);
    const double rate = copy_rate > PCIE_RATE_MAX ? copy_rate
                        : copy_rate > 0           ? MIN(copy_rate, PCIE_PREFETCH_RATE)
                                                  : PCIE_PREFETCH_RATE;
    return (uint64_t)MIN(1000 * (double)bytes / rate, (double)INT64_MAX);
}

/* What holds for all the shares of a stretch. */
struct verdict {
    uint64_t wait_ns;
    uint64_t extra_ns;      /* the wait beyond the owners' own copy time */
    double lowest, highest; /* the ends of its range, as multiples of it */
    double own_share;       /* the part that is not another GPU's wait too */
    bool is_hidden;
};

/* The wait is at least the recorded stall, because a fault waits a while before the driver sees
 * it. It is at most the time that was available: the duration of the GPU's operations, or for the
 * host the gap between two of them. */
static struct verdict estimate(const struct stretch *stretch, const struct pace *pace,
                               uint64_t start, uint64_t end) {
    const struct pauses *const pauses = &stretch->pauses;
    const uint64_t guessed_ns = stretch->stall_ns ? 0 : pauses->guessed_ns;
    const uint64_t ceiling_ns =
        pauses->is_open && pauses->first_start >= start && pauses->end <= end ? end - start
                                                                              : INT64_MAX;
    const uint64_t wait_ns =
        MAX(MIN(pauses->busy_ns + pauses->fitted_ns + guessed_ns, ceiling_ns), stretch->stall_ns);
    const double range = RANGE_PERCENT / 100.0;
    const double guessed_share =
        (double)guessed_ns / (double)MAX(guessed_ns + pauses->fitted_ns, 1);
    const double reach = range + (range * range - range) * guessed_share;
    /* If faults at their slowest would fill all of that time, the range reaches up to it. */
    const bool may_fill = ceiling_ns / LATENCY_MAX_NS < guessed_ns / pace->latency_ns;
    const double most = (double)ceiling_ns / (double)MAX(wait_ns, 1);
    return (struct verdict){wait_ns, wait_ns - MIN(wait_ns, stretch->all.busy_ns), 1 / reach,
                            MAX(may_fill ? most : MIN(reach, most), 1), .own_share = 1};
}

static struct spell spell_of(const struct stretch *stretch, uint64_t wait_ns) {
    const struct pauses *const pauses = &stretch->pauses;
    if (stretch->operations_end > 0)
        return (struct spell){stretch->operations_start, stretch->operations_end, wait_ns};
    return (struct spell){pauses->first_start, MAX(pauses->end, pauses->first_start + wait_ns),
                          wait_ns};
}

static struct spell latest_spell(const struct stretch *stretch) {
    const struct pauses *const pauses = &stretch->pauses;
    const uint64_t copying_ns = pauses->busy_ns + pauses->fitted_ns + pauses->guessed_ns +
                                (pauses->count + pauses->is_open) * GPU_FAULT_NS;
    const uint64_t wait_ns =
        stretch->earlier_waits_ns + stretch->idle_stall_ns + MAX(stretch->stall_ns, copying_ns);
    return wait_ns > 0 ? spell_of(stretch, wait_ns) : stretch->last_spell;
}

/* When several GPUs wait at once, the program loses only the longest of their waits. Returns the
 * share of this GPU's wait that counts. For the time in which they overlap, the longest wait is
 * divided among them in proportion. */
static double share_among_gpus(const struct waits *waits, const struct stretch *stretch,
                               struct spell own) {
    double together = 0, others_ns = 0, longest_ns = 0;
    for (size_t i = 0; i < waits->gpus.count; i++) {
        const struct spell other = latest_spell(waits->gpus.items[i]);
        const uint64_t start = MAX(own.start, other.start), end = MIN(own.end, other.end);
        if (waits->gpus.items[i] == stretch || end <= start)
            continue;
        const double wait_ns =
            (double)other.wait_ns * (double)(end - start) / (double)(other.end - other.start);
        together = MAX(together, (double)(end - start) / (double)(own.end - own.start));
        others_ns += wait_ns;
        longest_ns = MAX(longest_ns, wait_ns);
    }
    const double own_ns = (double)own.wait_ns * together;
    return others_ns > 0 ? 1 - together * (1 - MAX(own_ns, longest_ns) / (own_ns + others_ns)) : 1;
}

/* These bytes' share of the time of a prefetch call. One call covers a whole allocation. The size
 * of an inferred allocation is not known yet, so there one call covers the stretch. */
static uint64_t time_of_calls(struct instance *owner, uint64_t bytes, uint64_t all_bytes) {
    const struct instance *const root = root_of(owner);
    return prorate(PREFETCH_CALL_NS, bytes,
                   root->kind == KIND_INFERRED ? all_bytes
                                               : MIN(root->end - root->base, all_bytes));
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
                  : prorate(wait_ns, CREATING_PERCENT, 100);
    const double lost_ns = (double)MIN(wait_ns, INT64_MAX / 8) * verdict->own_share;
    const double spared_ns =
        (double)MIN(wait_ns - MIN(wait_ns, left_ns), INT64_MAX / 8) * verdict->own_share;
    struct tally *const tally = &entry->tally;
    if (verdict->is_hidden) {
        tally->hidden_ns += (uint64_t)lost_ns;
    } else {
        *(is_host ? &tally->host_wait_ns : &tally->gpu_wait_ns) += (uint64_t)lost_ns;
        *(is_host ? &tally->host_spared_ns : &tally->gpu_spared_ns) += (uint64_t)spared_ns;
        tally->below_ns += (uint64_t)(lost_ns * (1 - verdict->lowest));
        tally->above_ns += (uint64_t)(lost_ns * (verdict->highest - 1));
    }
    entry->pending = (struct pending){0};
    release_instance(waits->accounts, share.owner);
}

void waits_settle(struct waits *waits, struct stretch *stretch, uint64_t time) {
    if (stretch->all.bytes == 0 && stretch->shares.count == 0) {
        stretch->earlier_waits_ns += stretch->stall_ns + stretch->idle_stall_ns;
        stretch->stall_ns = stretch->idle_stall_ns = 0;
        return;
    }
    const bool is_host = stretch == &waits->host;
    pauses_close(&stretch->pauses, is_host ? &host_pace : &gpu_pace);
    struct verdict verdict =
        is_host ? estimate(stretch, &host_pace, waits->idle_since, MIN(time, INT64_MAX))
                : estimate(stretch, &gpu_pace, stretch->operations_start, stretch->operations_end);
    if (!is_host) {
        stretch->earlier_waits_ns += verdict.wait_ns + stretch->idle_stall_ns;
        stretch->last_spell = spell_of(stretch, stretch->earlier_waits_ns);
        verdict.own_share = share_among_gpus(waits, stretch, stretch->last_spell);
        const uint64_t until = MIN(time, stretch->kernels_end);
        const uint64_t running_ns = until - MIN(until, stretch->kernels_start);
        verdict.is_hidden = stretch->can_hide && running_ns >= LONG_KERNEL_NS &&
                            stretch->earlier_waits_ns < running_ns / HIDDEN_SHARE;
    }
    for (size_t i = 0; i < stretch->shares.count; i++)
        settle_share(waits, stretch, &verdict, stretch->shares.items[i]);
    stretch->shares.count = stretch->load = 0;
    stretch->all = (struct pending){0};
    stretch->stall_ns = stretch->idle_stall_ns = 0;
    pauses_reset(&stretch->pauses);
}

void waits_add_migration(struct waits *waits, const struct batch *batch, enum side waiting,
                         struct gpu_slot gpu, bool is_padding) {
    const struct um_event *const first = batch->records[0];
    struct bulk *const bulk =
        first->migration.direction == UM_COUNTER_HTOD ? &waits->to_gpu : &waits->to_host;
    if (first->migration.direction != UM_COUNTER_DTOD && batch->bytes >= bulk->least_bytes) {
        for (size_t i = 0; i < batch->count; i++)
            add_to_bulk(bulk, &batch->records[i]->migration);
    }
    if (waiting == SIDE_NONE || batch->bytes == 0)
        return;
    if (waiting == SIDE_GPU && waits->host.all.bytes > 0)
        waits_settle(waits, &waits->host, first->time);
    const struct um_event *const last = batch->records[batch->count - 1];
    if (waiting == SIDE_HOST)
        waits->repeats.last_host_wait = last->time;
    struct stretch *const stretch = waits_stretch(waits, waiting, gpu);
    pauses_add(&stretch->pauses, waiting == SIDE_HOST ? &host_pace : &gpu_pace, first->time,
               last->time + MIN(last->migration.duration, INT32_MAX),
               first->migration.cause == UM_CAUSE_EVICTION ? 0 : batch->bytes);
    if (batch->main->migration.cause == UM_CAUSE_FAULT) {
        pauses_add_fault(&stretch->pauses, batch->main->migration.address,
                         batch->main->migration.bytes);
        stretch->all.faults += WHOLE_FAULT;
    }
    stretch->all.bytes += batch->bytes;
    stretch->all.busy_ns += is_padding ? 0 : batch->copy_ns;
    /* A long stretch is cut. If a GPU is in a fault, the cut is put off until that fault ends. */
    if (stretch->load >= (stretch->stall_ns ? 2 * LOAD_MAX : LOAD_MAX))
        waits_settle(waits, stretch, last->time);
}

void waits_add_throttle(struct waits *waits, struct gpu_slot gpu, uint64_t wait_ns) {
    waits_stretch(waits, SIDE_GPU, gpu)->earlier_waits_ns += wait_ns;
}

static void end_kernels(struct waits *waits, struct stretch *stretch, uint64_t time) {
    waits_settle(waits, stretch, time);
    repeats_end_kernel(&waits->repeats, stretch->repeat,
                       stretch->kernels_end - stretch->kernels_start, stretch->earlier_waits_ns,
                       stretch->in_place_ns);
    stretch->kernels_start = stretch->kernels_end = stretch->earlier_waits_ns =
        stretch->in_place_ns = 0;
    stretch->repeat = 0;
    stretch->can_hide = false;
}

static void end_stretch(struct waits *waits, struct stretch *stretch, uint64_t time) {
    end_kernels(waits, stretch, time);
    stretch->operations_start = stretch->operations_end = 0;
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

static void start_kernel(struct waits *waits, struct stretch *stretch, const struct um_event *event,
                         struct repeat_key key, uint64_t end) {
    const uint32_t repeat =
        waits->accounts->is_paused
            ? 0
            : repeats_add_kernel(&waits->repeats, key, event,
                                 waits->accounts->catalog->process_values.kernels);
    if (event->time >= stretch->kernels_end) {
        end_kernels(waits, stretch, event->time);
        stretch->kernels_start = event->time;
        stretch->repeat = repeat;
    } else {
        const uint32_t overlapping[] = {stretch->repeat, repeat};
        for (size_t i = 0; i < COUNT_OF(overlapping); i++) {
            if (overlapping[i])
                repeat_at(&waits->repeats, overlapping[i])->is_uneven = true;
        }
    }
    stretch->can_hide |= event->operation.blocks != 1;
    stretch->kernels_end = MAX(stretch->kernels_end, end);
}

/* Operations that overlap make one stretch. */
void waits_start_operation(struct waits *waits, const struct um_event *event, struct gpu_slot gpu,
                           uint32_t log_label) {
    waits_settle(waits, &waits->host, event->time);
    struct stretch *const stretch = waits_stretch(waits, SIDE_GPU, gpu);
    const uint64_t end = event->time + MIN(event->operation.duration, INT64_MAX / 2);
    if (event->time >= stretch->operations_end) {
        end_stretch(waits, stretch, event->time);
        stretch->operations_start = event->time;
    }
    stretch->operations_end = MAX(stretch->operations_end, end);
    watch_end(waits, stretch);
    waits->idle_since = MAX(waits->idle_since, end);
    if (event->operation.kind == UM_OPERATION_KERNEL && gpu.number != 0)
        start_kernel(waits, stretch, event,
                     (struct repeat_key){log_label, event->operation.name, gpu}, end);
}

void waits_finish(struct waits *waits) {
    waits_settle(waits, &waits->host, UINT64_MAX);
    free(waits->host.shares.items);
    for (size_t i = 0; i < waits->gpus.count; i++) {
        end_stretch(waits, waits->gpus.items[i], UINT64_MAX);
    }
    for (size_t i = 0; i < waits->gpus.count; i++) {
        free(waits->gpus.items[i]->shares.items);
        free(waits->gpus.items[i]);
    }
    free(waits->gpus.items);
}
