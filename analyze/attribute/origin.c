#include "analyze/attribute/origin.h"

#include "analyze/attribute/gpu_side.h"

enum { STAGES_SEARCHED = 256 };

static void find_evictor(struct origins *origins, struct transfer *transfer) {
    struct scene *const scene = origins->scene;
    const struct open_fault *const fault = stalls_latest(&scene->stalls, transfer->origin.gpu);
    const struct room_taker taker =
        hints_room_taker(origins->hints, transfer->batch.main, fault != NULL);
    const bool has_code = transfer->origin.context.number != 0;
    if (taker.is_prefetch || (taker.call.number && !has_code) ||
        (!fault && origins->is_demand_by_counters))
        transfer->waiting = SIDE_NONE;
    if (taker.address && !scene->owners.is_inferring)
        transfer->evictor = accounts_partner(
            &scene->accounts, owners_main(&scene->owners, taker.address, 1, transfer->move.time));
    else if (fault && transfer->waiting == SIDE_GPU)
        transfer->evictor = accounts_partner(&scene->accounts, fault->owner);
    if (!has_code)
        transfer->origin.context = taker.call;
}

/* The driver adds pages around those that access counters bring, just as around a fault's. */
static bool goes_with_counters(const struct origins *origins, const struct um_event *event,
                               struct gpu_slot gpu) {
    const uint64_t block = event->migration.address / DRIVER_BLOCK_SIZE;
    if (block == origins->demand_block && event->time - origins->demand_time <= COMPANION_NS)
        return origins->is_demand_by_counters;
    if (stalls_latest(&origins->scene->stalls, gpu))
        return false;
    const struct event_ring *const ahead = &origins->scene->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + COMPANIONS_SEARCHED); i++) {
        const struct um_event *const next = ring_at(ahead, i);
        if (next->time - event->time > COMPANION_NS)
            break;
        if (next->type == UM_EVENT_MIGRATION &&
            next->migration.address / DRIVER_BLOCK_SIZE == block &&
            next->migration.cause != UM_CAUSE_DRIVER_PREFETCH)
            return next->migration.cause == UM_CAUSE_ACCESS_COUNTER;
    }
    return false;
}

static bool is_by_counters(struct origins *origins, const struct transfer *transfer) {
    const enum um_cause cause = transfer->move.cause;
    if (transfer->move.direction == TO_HOST || !is_on_demand(cause))
        return false;
    if (cause == UM_CAUSE_DRIVER_PREFETCH)
        return goes_with_counters(origins, transfer->batch.main, transfer->origin.gpu);
    origins->demand_block = transfer->batch.main->migration.address / DRIVER_BLOCK_SIZE;
    origins->demand_time = transfer->batch.main->time;
    return origins->is_demand_by_counters = cause == UM_CAUSE_ACCESS_COUNTER;
}

/* Where GPU faults are recorded, a GPU that is to get pages has one open. */
static bool may_wait_for(struct scene *scene, const struct um_migration *arrival) {
    const struct gpu_slot gpu = {
        (uint32_t)map_get(&scene->catalog.device_slots, arrival->device).number};
    return !(scene->seen.counters >> UM_COUNTER_GPU_FAULT & 1) ||
           stalls_latest(&scene->stalls, gpu);
}

/* Without peer access, pages go between GPUs by way of the host. Returns the GPU that they go on to
 * at once, or 0. */
static struct gpu_slot next_stage(struct scene *scene, const struct um_event *event) {
    const struct um_migration *const record = &event->migration;
    const struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + STAGES_SEARCHED); i++) {
        const struct um_event *const next = ring_at(ahead, i);
        const struct um_migration *const arrival = &next->migration;
        if (next->time - event->time > record->duration + COMPANION_NS)
            break;
        if (next->type != UM_EVENT_MIGRATION ||
            record->address - arrival->address >= arrival->bytes)
            continue;
        const bool goes_on = arrival->direction == UM_COUNTER_HTOD &&
                             arrival->device != record->device && arrival->cause == record->cause &&
                             is_by_fault(record->cause) && arrival->address == record->address &&
                             arrival->bytes == record->bytes;
        return goes_on && may_wait_for(scene, arrival)
                   ? catalog_gpu(&scene->catalog, arrival->device)
                   : (struct gpu_slot){0};
    }
    return (struct gpu_slot){0};
}

/* Returns whether it was the host that wanted the pages. */
static bool find_on_host(struct origins *origins, struct transfer *transfer) {
    struct scene *const scene = origins->scene;
    struct context_id *const context = &transfer->origin.context;
    const bool has_peers = scene->catalog.devices.count > 1;
    const struct gpu_slot next =
        has_peers ? next_stage(scene, transfer->batch.main) : (struct gpu_slot){0};
    *context = context_of_cause_on_host(origins->cpu_side, transfer->batch.main, next.number == 0);
    if (context->number == 0 && next.number != 0) {
        transfer->move.is_staged = true;
        transfer->waiter = next;
        return false;
    }
    /* A GPU's fault also sends pages to the host, where that is their preferred location. */
    const bool is_for_gpu = scene->catalog.counters >> UM_COUNTER_CPU_FAULT & 1 &&
                            stalls_latest(&scene->stalls, transfer->origin.gpu);
    if (context->number == 0 && !is_for_gpu)
        *context = context_on_host(origins->cpu_side, 0, 0);
    return context->number != 0;
}

void find_origin(struct origins *origins, struct transfer *transfer) {
    const struct um_event *const event = transfer->batch.main;
    const enum um_cause cause = transfer->move.cause;
    transfer->waiter = catalog_gpu(&origins->scene->catalog, event->migration.device);
    transfer->origin = (struct origin){.gpu = transfer->waiter};
    transfer->evictor = (struct context_id){0};
    transfer->waiting = SIDE_NONE;
    transfer->is_by_counters = false;
    if (cause == UM_CAUSE_USER_PREFETCH)
        return;
    if (transfer->move.direction == TO_HOST && (is_by_fault(cause) || cause == UM_CAUSE_UNKNOWN) &&
        find_on_host(origins, transfer)) {
        transfer->waiting = SIDE_HOST;
        return;
    }
    transfer->is_by_counters = is_by_counters(origins, transfer);
    transfer->waiting =
        transfer->is_by_counters || cause == UM_CAUSE_ACCESS_COUNTER ? SIDE_NONE : SIDE_GPU;
    transfer->origin.context = origin_on_gpu(origins->scene, transfer->waiter, event->time,
                                             event->time, transfer->batch.bytes)
                                   .context;
    if (cause == UM_CAUSE_EVICTION)
        find_evictor(origins, transfer);
}
