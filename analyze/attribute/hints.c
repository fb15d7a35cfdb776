/* Prefetch and advice calls: what they moved, and what the program has already tried. */
#include "analyze/attribute/pass.h"

enum { HINTS_KEPT = 4096 };

static bool is_on_host(uint8_t location) {
    return location != UM_LOCATION_UNKNOWN && location != UM_LOCATION_DEVICE;
}

static uint32_t advice_bit(enum fact fact) {
    return 1U << (fact - FACT_READ_MOSTLY_CALL);
}

static void advise(const struct pass *pass, struct usage *usage, const struct um_call *call,
                   uint32_t context) {
    const bool names_host = is_on_host(call->location);
    switch (call->argument) {
    case UM_ADVICE_READ_MOSTLY:
        usage->advice |= advice_bit(FACT_READ_MOSTLY_CALL);
        usage->read_mostly_base = MIN(usage->read_mostly ? usage->read_mostly_base : UINT64_MAX,
                                      page_of(pass, call->address));
        usage->read_mostly_end = MAX(usage->read_mostly ? usage->read_mostly_end : 0,
                                     range_end(call->address, call->bytes));
        usage->read_mostly = context;
        break;
    case UM_ADVICE_UNSET_READ_MOSTLY:
        usage->read_mostly = 0;
        break;
    case UM_ADVICE_PREFERRED_LOCATION:
        usage->advice |= advice_bit(names_host ? FACT_PREFER_HOST_CALL : FACT_PREFER_GPU_CALL);
        break;
    case UM_ADVICE_ACCESSED_BY:
        usage->advice |=
            advice_bit(names_host ? FACT_ACCESSED_BY_HOST_CALL : FACT_ACCESSED_BY_GPU_CALL);
        break;
    default:
        break;
    }
}

static void mark_owners(struct pass *pass, const struct um_call *call, uint32_t context) {
    owners_split_live(&pass->owners, call->address, call->bytes);
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        const struct part *const part = &pass->owners.parts.items[i];
        if (part->owner->kind == KIND_UNATTRIBUTED)
            continue;
        if (call->kind == UM_CALL_ADVISE)
            advise(pass, usage_of(part->owner), call, context);
        else
            tally_add(ledger_lasting_fact(part->owner, (struct origin){context, 0},
                                          is_on_host(call->location) ? FACT_PREFETCH_TO_HOST_CALL
                                                                     : FACT_PREFETCH_TO_GPU_CALL),
                      &(struct tally){.count = 1, .bytes = part->bytes});
    }
}

static struct hint hint_of(struct pass *pass, const struct um_call *call, struct place place) {
    const struct context context = {.region = place.region,
                                    .stack = stacks_resolve(&pass->catalog.stacks, call->stack),
                                    .thread = place.thread};
    return (struct hint){.address = call->address,
                         .bytes = call->bytes,
                         .queued_behind =
                             call->address ? operations_queued(&pass->operations, call->queue) : 0,
                         .context = ledger_context(&pass->ledger, context),
                         .is_prefetch = call->kind == UM_CALL_PREFETCH,
                         .location = call->location,
                         .location_id = call->location_id};
}

void apply_call(struct pass *pass, const struct um_event *event) {
    const struct um_call *const call = &event->call;
    const struct place place = regions_of_caller(&pass->regions, call->thread, event->time);
    if (call->address == 0 && call->kind < 32)
        pass->catalog.process_values.blind_calls |= UINT64_C(1) << call->kind;
    if (call->kind == UM_CALL_ALLOCATE)
        pass->allocation_calls += pass->has_freed;
    if (call->kind == UM_CALL_ALLOCATE || call->kind == UM_CALL_FREE)
        pass->has_freed = call->kind == UM_CALL_FREE;
    if (call->kind != UM_CALL_PREFETCH && call->kind != UM_CALL_ADVISE)
        return;

    const struct hint hint = hint_of(pass, call, place);
    pass->hints.head += deque_count(&pass->hints) == HINTS_KEPT;
    *(struct hint *)deque_push(&pass->hints) = hint;
    mark_owners(pass, call, hint.context);
}

static bool covers(const struct hint *hint, const struct um_migration *migration) {
    if (hint->address == 0)
        return true;
    const bool is_to_host = migration->direction == UM_COUNTER_DTOH;
    const bool is_same_way =
        !hint->is_prefetch || hint->location == UM_LOCATION_UNKNOWN ||
        (is_on_host(hint->location)
             ? is_to_host
             : !is_to_host && (uint32_t)hint->location_id == migration->device);
    return is_same_way && hint->address < range_end(migration->address, migration->bytes) &&
           migration->address < range_end(hint->address, hint->bytes);
}

/* Several calls for one range can be queued; one behind a kernel that has not begun must wait. */
static bool could_be_running(const struct pass *pass, const struct hint *hint) {
    return hint->is_prefetch && (hint->address == 0 || hint->bytes_served < hint->bytes) &&
           operations_have_begun(&pass->operations, hint->queued_behind);
}

/* The GPU's clock can run behind the host's, so the call may be stamped after its migration. */
static uint32_t context_of_later_call(struct pass *pass, const struct um_event *migration) {
    const struct event_ring *const ahead = &pass->timeline.ahead[UM_STREAM_HOST];
    for (uint64_t i = ahead->head;
         i < ahead->tail && ring_at(ahead, i)->time <= migration->time + clock_tolerance_ns; i++) {
        const struct um_call *const call = &ring_at(ahead, i)->call;
        if (ring_at(ahead, i)->type != UM_EVENT_CALL || call->kind != UM_CALL_PREFETCH)
            continue;
        const struct hint hint =
            hint_of(pass, call, regions_of_caller(&pass->regions, call->thread, migration->time));
        if (covers(&hint, &migration->migration))
            return hint.context;
    }
    return 0;
}

uint32_t context_of_hint(struct pass *pass, const struct um_event *event, uint64_t bytes) {
    const struct um_migration *const migration = &event->migration;
    struct hint *chosen = NULL;
    for (uint64_t i = pass->hints.tail; i-- > pass->hints.head;) {
        struct hint *const hint = deque_at(&pass->hints, i);
        if (!covers(hint, migration))
            continue;
        const bool is_running = could_be_running(pass, hint);
        chosen = !chosen || is_running ? hint : chosen;
        if (is_running || (hint->is_prefetch && hint->bytes_served >= hint->bytes))
            break;
    }
    if (!chosen)
        return context_of_later_call(pass, event);
    chosen->bytes_served += bytes;
    return chosen->context;
}

const struct hint *hint_in_progress(const struct pass *pass) {
    for (uint64_t i = pass->hints.tail; i-- > pass->hints.head;) {
        const struct hint *const hint = deque_at(&pass->hints, i);
        if (!is_on_host(hint->location) && could_be_running(pass, hint))
            return hint;
    }
    return NULL;
}
