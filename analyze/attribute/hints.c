/* Prefetch and advice calls: what they moved, and what the program has already tried. */
#include "analyze/attribute/pass.h"

enum { EVENTS_SEARCHED = 64 };

static void advise(struct pass *pass, struct instance *root, const struct um_call *call,
                   uint32_t context) {
    const bool names_host = is_on_host(call->location);
    struct advised_range range = {page_of(pass, call->address),
                                  range_end(call->address, call->bytes), .context = context};
    switch (call->argument) {
    case UM_ADVICE_READ_MOSTLY:
        range.fact = FACT_READ_MOSTLY_CALL;
        break;
    case UM_ADVICE_PREFERRED_LOCATION:
        range.fact = names_host ? FACT_PREFER_HOST_CALL : FACT_PREFER_GPU_CALL;
        break;
    case UM_ADVICE_ACCESSED_BY:
        range.fact = names_host ? FACT_ACCESSED_BY_HOST_CALL : FACT_ACCESSED_BY_GPU_CALL;
        break;
    case UM_ADVICE_UNSET_READ_MOSTLY:
        advised_unset_read_mostly(&pass->accounts.advised, root, range.base, range.end);
        return;
    default:
        return;
    }
    limit_check(&pass->catalog.passed, LIMIT_ADVISED_RANGES,
                !advised_add(&pass->accounts.advised, root, range));
}

static void mark_owners(struct pass *pass, const struct um_call *call, uint32_t context) {
    owners_split_live(&pass->owners, call->address, call->bytes);
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        const struct part *const part = &pass->owners.parts.items[i];
        if (part->owner->kind == KIND_UNATTRIBUTED)
            continue;
        if (call->kind == UM_CALL_ADVISE)
            advise(pass, root_of(part->owner), call, context);
        else
            tally_add(accounts_lasting(&pass->accounts, part->owner, (struct origin){context, 0},
                                       is_on_host(call->location) ? FACT_PREFETCH_TO_HOST_CALL
                                                                  : FACT_PREFETCH_TO_GPU_CALL),
                      &(struct tally){.count = 1, .bytes = part->bytes});
    }
}

static bool is_hint(const struct um_call *call) {
    return call->kind == UM_CALL_PREFETCH || call->kind == UM_CALL_ADVISE;
}

static uint32_t context_of_call(struct pass *pass, const struct um_call *call, struct place place) {
    return accounts_context(&pass->accounts,
                            context_at(place, stacks_resolve(&pass->catalog.stacks, call->stack)));
}

/* The GPU's clock can run behind the host's, so a call may be stamped after its migrations. */
void announce_call(struct pass *pass, const struct um_event *event) {
    const struct um_call *const call = &event->call;
    const struct place place = regions_of_caller(&pass->regions_ahead, call->thread);
    if (!is_hint(call))
        return;
    const bool is_prefetch = call->kind == UM_CALL_PREFETCH;
    pass->losses.has_advice |= !is_prefetch;
    const struct hint hint = {
        .time = event->time,
        .active_at = event->time,
        .address = call->address,
        .bytes = call->bytes,
        .queued_behind =
            is_prefetch && call->address ? operations_queued(&pass->operations, call->queue) : 0,
        .context = context_of_call(pass, call, place),
        .is_prefetch = is_prefetch,
        .location = call->location,
        .location_id = call->location_id};
    if (!recent_hints_add(&pass->hints, hint))
        limit_check(&pass->catalog.passed, LIMIT_HINTS,
                    pass->catalog.process_values.features & UM_FEATURE_OPERATIONS);
}

void apply_call(struct pass *pass, const struct um_event *event) {
    const struct um_call *const call = &event->call;
    const struct place place = regions_of_caller(&pass->regions, call->thread);
    if (call->address == 0 && call->kind < 32)
        pass->catalog.process_values.blind_calls |= UINT64_C(1) << call->kind;
    if (call->kind == UM_CALL_ALLOCATE)
        pass->allocation_calls += pass->has_freed;
    /* A reset of the device frees without a call. */
    if (call->kind == UM_CALL_ALLOCATE && pass->owners.is_inferring &&
        (pass->has_freed || pass->first_gpu_work))
        pass->allocations.pages.last_unseen_reuse = event->time;
    if (call->kind == UM_CALL_ALLOCATE || call->kind == UM_CALL_FREE)
        pass->has_freed = call->kind == UM_CALL_FREE;
    if (call->kind == UM_CALL_DISCARD)
        history_discard(&pass->allocations, call->address, range_end(call->address, call->bytes));
    if (is_hint(call))
        mark_owners(pass, call, context_of_call(pass, call, place));
}

uint32_t context_of_hint(struct pass *pass, const struct um_event *event, uint64_t bytes) {
    struct hint *const hint = recent_hints_find(&pass->hints, &event->migration, event->time);
    if (!hint) {
        limit_check(&pass->catalog.passed, LIMIT_HINTS, pass->hints.hints.head > 0);
        return 0;
    }
    recent_hints_serve(&pass->hints, hint, bytes, event->time);
    return hint->context;
}

static const struct um_event *next_arrival(const struct pass *pass,
                                           const struct um_event *eviction) {
    const struct event_ring *const ahead = &pass->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + EVENTS_SEARCHED); i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time > eviction->time + clock_tolerance_ns)
            break;
        if (event->type == UM_EVENT_MIGRATION && event->migration.direction != UM_COUNTER_DTOH &&
            event->migration.device == eviction->migration.device)
            return event;
    }
    return NULL;
}

/* What arrives next takes the room. Where nothing does, it is an open fault, or else the prefetch
 * with most left to do. */
struct room_taker hint_needing_room(struct pass *pass, const struct um_event *eviction,
                                    bool is_fault_open) {
    const struct um_event *const arrival = next_arrival(pass, eviction);
    if (arrival ? arrival->migration.cause != UM_CAUSE_USER_PREFETCH : is_fault_open)
        return (struct room_taker){0};
    if (arrival) {
        const struct hint *const call =
            recent_hints_find(&pass->hints, &arrival->migration, arrival->time);
        return (struct room_taker){arrival->migration.address, call ? call->context : 0};
    }
    const struct hint *const taker = recent_hints_largest(&pass->hints, eviction->time);
    return taker ? (struct room_taker){taker->address, taker->context} : (struct room_taker){0};
}
