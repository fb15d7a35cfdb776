#include "analyze/attribute/hints.h"

enum { EVENTS_SEARCHED = 64 };

void hints_finish(struct hints *hints) {
    recent_hints_finish(&hints->recent);
}

/* The kinds of hint that a call unsets, and those that it sets. */
struct change {
    pattern unset, set;
};

static struct change change_of(const struct um_call *call) {
    const bool names_host = is_on_host(call->location);
    const pattern accessed = names_host ? HAS_ACCESSED_BY_HOST : HAS_ACCESSED_BY_GPU;
    if (call->kind == UM_CALL_PREFETCH)
        return (struct change){0, names_host ? HAS_PREFETCH_TO_HOST : HAS_PREFETCH_TO_GPU};
    switch (call->argument) {
    case UM_ADVICE_READ_MOSTLY:
        return (struct change){0, HAS_READ_MOSTLY};
    case UM_ADVICE_UNSET_READ_MOSTLY:
        return (struct change){HAS_READ_MOSTLY, 0};
    case UM_ADVICE_PREFERRED_LOCATION:
        return names_host ? (struct change){HAS_PREFER_GPU, HAS_PREFER_HOST}
                          : (struct change){HAS_PREFER_HOST, HAS_PREFER_GPU};
    case UM_ADVICE_UNSET_PREFERRED_LOCATION:
        return (struct change){HAS_PREFER_GPU | HAS_PREFER_HOST, 0};
    case UM_ADVICE_ACCESSED_BY:
        return (struct change){0, accessed};
    case UM_ADVICE_UNSET_ACCESSED_BY:
        return (struct change){accessed, 0};
    default:
        return (struct change){0};
    }
}

static void mark_root(struct accounts *accounts, struct instance *root, pattern unset,
                      struct advised_range range) {
    const bool is_advice = !(range.kind & (HAS_PREFETCH_TO_GPU | HAS_PREFETCH_TO_HOST));
    struct advised *const advised =
        accounts_advised(is_advice ? &accounts->advice : &accounts->prefetches, root);
    root->has_advice |= is_advice;
    root->has_prefetches |= !is_advice;
    if (unset)
        advised_remove(advised, unset, range.base, range.end);
    if (range.kind && !advised_add(advised, range))
        limit_check(&accounts->catalog->passed, LIMIT_ADVISED_RANGES, is_advice);
}

/* Calls are noted on whole allocations, so the cost of one does not grow with the number of a
 * pool's pieces. */
static void mark_roots(struct scene *scene, uint64_t base, uint64_t end, pattern unset,
                       struct advised_range range) {
    for (struct instance *root; (root = instance_overlapping(&scene->allocations.live, base, end));
         base = root->end) {
        mark_roots(scene, base, root->base, unset, range);
        mark_root(&scene->accounts, root, unset, range);
    }
}

static bool is_hint(const struct um_call *call) {
    return call->kind == UM_CALL_PREFETCH || call->kind == UM_CALL_ADVISE;
}

static struct context_id context_of_call(struct scene *scene, const struct um_call *call,
                                         struct place place) {
    return accounts_context(&scene->accounts,
                            context_at(place, stacks_resolve(&scene->catalog.stacks, call->stack)));
}

void hints_announce_call(struct hints *hints, const struct um_event *event, struct place place) {
    struct scene *const scene = hints->scene;
    const struct um_call *const call = &event->call;
    if (!is_hint(call))
        return;
    const bool is_prefetch = call->kind == UM_CALL_PREFETCH;
    scene->seen.losses.has_advice |= !is_prefetch;
    const struct hint hint = {
        .time = event->time,
        .active_at = event->time,
        .address = call->address,
        .bytes = call->bytes,
        .queued_behind =
            is_prefetch && call->address ? operations_queued(&scene->operations, call->queue) : 0,
        .context = context_of_call(scene, call, place),
        .duration = call->duration,
        .is_prefetch = is_prefetch,
        .location = call->location,
        .location_id = call->location_id};
    if (!recent_hints_add(&hints->recent, hint))
        limit_check(&scene->catalog.passed, LIMIT_HINTS,
                    scene->catalog.process_values.features & UM_FEATURE_OPERATIONS);
}

/* While a GPU is busy, the host's time in the call may cost nothing. */
static void count_prefetch(struct scene *scene, const struct um_event *event,
                           struct context_id context) {
    const struct um_call *const call = &event->call;
    struct instance *const root =
        instance_overlapping(&scene->allocations.live, call->address, range_end(call->address, 1));
    if (root && !is_host_kind(root->kind) && call->duration > 0)
        tally_add(accounts_flow(&scene->accounts, root, (struct origin){.context = context},
                                FLOW_PREFETCH_CALL, 0),
                  &(struct tally){1, MIN(call->bytes, root->end - root->base), call->duration,
                                  .below_ns =
                                      scene->waits.idle_since > event->time ? call->duration : 0});
}

void hints_apply_call(struct hints *hints, const struct um_event *event, struct place place) {
    struct scene *const scene = hints->scene;
    const struct um_call *const call = &event->call;
    const uint64_t end = range_end(call->address, call->bytes);
    if (call->address == 0 && call->kind < 32)
        scene->catalog.process_values.blind_calls |= UINT64_C(1) << call->kind;
    if (call->kind == UM_CALL_ALLOCATE)
        hints->allocation_calls += hints->has_freed;
    /* A reset of the device frees without a call. */
    if (call->kind == UM_CALL_ALLOCATE && scene->owners.is_inferring &&
        (hints->has_freed || scene->seen.first_gpu_work))
        scene->allocations.pages.last_unseen_reuse = event->time;
    if (call->kind == UM_CALL_ALLOCATE || call->kind == UM_CALL_FREE)
        hints->has_freed = call->kind == UM_CALL_FREE;
    if (call->kind == UM_CALL_DISCARD)
        pages_forget(&scene->allocations.pages,
                     range_end(call->address, GRAIN_SIZE - 1) / GRAIN_SIZE * GRAIN_SIZE,
                     end / GRAIN_SIZE * GRAIN_SIZE);
    if (!is_hint(call))
        return;
    const struct change change = change_of(call);
    const struct context_id context = context_of_call(scene, call, place);
    if (call->kind == UM_CALL_PREFETCH)
        count_prefetch(scene, event, context);
    mark_roots(scene, call->address, end, change.unset,
               (struct advised_range){page_of(scene, call->address), end, change.set, context});
}

struct context_id hints_serve(struct hints *hints, const struct um_event *event,
                              const struct part *part) {
    struct hint *const hint = recent_hints_find(&hints->recent, &event->migration, event->time);
    if (!hint) {
        limit_check(&hints->scene->catalog.passed, LIMIT_HINTS, hints->recent.hints.head > 0);
        return (struct context_id){0};
    }
    if (!hint->has_moved && hint->duration > 0 &&
        hint->address - root_of(part->owner)->base <
            root_of(part->owner)->end - root_of(part->owner)->base) {
        hint->has_moved = true;
        tally_add(accounts_tally(&hints->scene->accounts, root_of(part->owner),
                                 (struct origin){.context = hint->context}, FLOW_USEFUL_PREFETCH,
                                 0),
                  &(struct tally){.count = 1, .stall_ns = hint->duration});
    }
    recent_hints_serve(&hints->recent, hint, part->bytes, event->time);
    return hint->context;
}

static const struct um_event *next_arrival(const struct scene *scene,
                                           const struct um_event *eviction) {
    const struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_UM];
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

/* Finds what an eviction makes room for. That is the next data to arrive. If none does, it is the
 * fault that is open, or else the prefetch that has most bytes left to move. */
struct room_taker hints_room_taker(struct hints *hints, const struct um_event *eviction,
                                   bool is_fault_open) {
    const struct um_event *const arrival = next_arrival(hints->scene, eviction);
    if (arrival && arrival->migration.cause == UM_CAUSE_USER_PREFETCH) {
        const struct hint *const call =
            recent_hints_find(&hints->recent, &arrival->migration, arrival->time);
        return (struct room_taker){arrival->migration.address,
                                   call ? call->context : (struct context_id){0}, true};
    }
    if (is_fault_open)
        return (struct room_taker){0};
    if (arrival)
        return (struct room_taker){.address = arrival->migration.address};
    const struct hint *const taker = recent_hints_largest(&hints->recent, eviction->time);
    return taker ? (struct room_taker){taker->address, taker->context, taker->address != 0}
                 : (struct room_taker){0};
}
