/* GPU faults and the driver's other records. */
#include "analyze/attribute/pass.h"

enum { CPU_TAKES_PART = 1 };

/* A fault can be stamped before the kernel that raised it, but still overlaps that kernel. */
static uint32_t context_of_next_operation(struct pass *pass, uint32_t device_slot, uint64_t end) {
    const struct event_ring *const ahead = &pass->window.ahead[UM_STREAM_GPU];
    for (uint64_t i = ahead->head; i < ahead->tail; i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time >= end)
            break;
        if (catalog_device_slot(&pass->catalog, event->operation.device) == device_slot)
            return operations_context_of(&pass->operations, &event->operation);
    }
    return 0;
}

uint32_t find_context_on_gpu(struct pass *pass, uint32_t device_slot, uint64_t start, uint64_t end,
                             uint64_t bytes) {
    bool is_ambiguous;
    uint32_t context = operations_context_at(&pass->operations, device_slot, start, &is_ambiguous);
    if (is_ambiguous && !pass->accounts.is_paused) {
        pass->ambiguous_events++;
        pass->ambiguous_bytes += bytes;
    }
    if (context == 0)
        context = context_of_next_operation(pass, device_slot, end);
    const struct open_fault *const fault =
        context == 0 ? stalls_latest(&pass->stalls, device_slot) : NULL;
    return fault ? fault->origin.context : context;
}

void apply_gpu_fault(struct pass *pass, const struct um_event *event) {
    const struct um_gpu_fault *const record = &event->gpu_fault;
    const uint64_t end = event->time + MIN(record->duration, INT64_MAX);
    const uint32_t device_slot = catalog_device_slot(&pass->catalog, record->device);
    const struct origin origin = {context_on_gpu(pass, device_slot, event->time, end, 0),
                                  device_slot};
    struct instance *const owner =
        owners_main(&pass->owners, page_of(pass, record->address), page_size_of(pass), event->time);
    struct tally *const tally =
        accounts_tally(&pass->accounts, owner, origin, MEASURE_GPU_FAULT, UM_CAUSE_FAULT + 1);
    tally->count++;
    tally->bytes += record->faults;
    count_faulting_kernel(pass);
    count_seen(pass, owner, UM_COUNTER_GPU_FAULT);
    if (pass->accounts.observer)
        observe_fault(pass, SEEN_GPU_FAULT, owner, origin, event);

    const bool is_unmanaged = owner->kind == KIND_INFERRED &&
                              event->time + clock_tolerance_ns < pass->catalog.first_allocation;
    pass->faults_before_allocation += is_unmanaged && !pass->accounts.is_paused;
    const bool is_advised_write =
        count_access(pass, owner, origin, SIDE_GPU, record->access, record->address);
    struct open_fault *const fault = stalls_open(&pass->stalls, owner, origin, event->time, end);
    if (fault) {
        fault->address = record->address;
        fault->may_be_first_touch = owner->kind != KIND_UNATTRIBUTED && !is_unmanaged;
        fault->is_in_copy = operations_is_copy(&pass->operations, origin.context);
        fault->is_advised_write = is_advised_write;
    }
}

/* These records can name the CPU with an id that is not a device's, so ids are only looked up. */
static struct origin origin_on_device(struct pass *pass, uint32_t ordinal, uint64_t time) {
    const uint32_t device_slot = (uint32_t)map_get(&pass->catalog.device_slots, ordinal).number;
    return (struct origin){device_slot ? context_on_gpu(pass, device_slot, time, time, 0) : 0,
                           device_slot};
}

/* The driver may pin a page before it has made enough trips to count as bouncing. */
static void link_page_sharers(struct pass *pass) {
    struct instance *last = NULL;
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        struct instance *const owner = pass->owners.parts.items[i].owner;
        if (owner->kind >= KIND_INFERRED)
            continue;
        struct instance *const pair[] = {last, owner};
        for (size_t side = 0; last && root_of(last) != root_of(owner) && side < 2; side++)
            accounts_note_peak(&pass->accounts, pair[side],
                               (struct origin){accounts_partner(&pass->accounts, pair[!side]), 0},
                               FACT_SHARES_PAGE_WITH, TRIPS_MIN);
        last = owner;
    }
}

void apply_thrashing(struct pass *pass, const struct um_event *event) {
    const struct um_thrashing *const record = &event->thrashing;
    struct origin origin = {0};
    for (uint64_t bits = record->devices; bits && origin.context == 0; bits &= bits - 1)
        origin = origin_on_device(pass, (uint32_t)__builtin_ctzll(bits), event->time);
    if (origin.context == 0 && record->flags & CPU_TAKES_PART)
        origin.context = context_on_host(pass, 0, 0);
    struct instance *const owner =
        owners_main(&pass->owners, record->address, record->bytes, event->time);
    accounts_tally(&pass->accounts, owner, origin, MEASURE_THRASHING, 0)->count++;
    count_seen(pass, owner, UM_COUNTER_THRASHING);
    if (owner->kind != KIND_UNATTRIBUTED)
        accounts_fact(&pass->accounts, owner, origin, FACT_THRASHING)->count++;
    if (record->bytes <= page_size_of(pass))
        link_page_sharers(pass);
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        const struct part *const part = &pass->owners.parts.items[i];
        if (part->owner->kind == KIND_UNATTRIBUTED)
            continue;
        history_begin(&pass->allocations, part->owner);
        const uint64_t bytes = pages_flag_thrashing(&pass->allocations.pages, part->address,
                                                    part->address + part->bytes);
        if (bytes > 0)
            accounts_fact(&pass->accounts, part->owner, origin, FACT_THRASHING)->bytes += bytes;
    }
}

void apply_throttling(struct pass *pass, const struct um_event *event) {
    const struct um_throttling *const record = &event->throttling;
    const struct origin origin = record->flags & CPU_TAKES_PART
                                     ? (struct origin){context_on_host(pass, 0, 0), 0}
                                     : origin_on_device(pass, record->processor, event->time);
    struct instance *const owner =
        owners_main(&pass->owners, page_of(pass, record->address), page_size_of(pass), event->time);
    const struct tally throttle = {.count = 1, .stall_ns = record->duration};
    tally_add(accounts_tally(&pass->accounts, owner, origin, MEASURE_THROTTLING, 0), &throttle);
    count_seen(pass, owner, UM_COUNTER_THROTTLING);
    if (owner->kind != KIND_UNATTRIBUTED)
        tally_add(accounts_fact(&pass->accounts, owner, origin, FACT_THROTTLING), &throttle);
}

void apply_remote_map(struct pass *pass, const struct um_event *event) {
    const struct um_remote_map *const record = &event->remote_map;
    struct origin origin = origin_on_device(pass, record->destination_id, event->time);
    if (origin.context == 0) {
        const struct origin other = origin_on_device(pass, record->source_id, event->time);
        origin = other.context != 0 || origin.device_slot == 0 ? other : origin;
    }
    owners_split(&pass->owners, record->address, record->bytes, event->time);
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        const struct part *const part = &pass->owners.parts.items[i];
        accounts_tally(&pass->accounts, part->owner, origin, MEASURE_REMOTE_MAP, 0)->bytes +=
            part->bytes;
        count_seen(pass, part->owner, UM_COUNTER_REMOTE_MAP);
    }
}
