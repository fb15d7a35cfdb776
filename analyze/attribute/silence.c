/* CUPTI can accept the counters and then send nothing, which reads like a program without traffic.
 *
 * A working CUPTI reports the first use of a managed page, on either side. The exception is a page
 * that a prefetch has made on a GPU, and that then stays there. So silence is believed only if each
 * managed allocation that was alive during GPU work was prefetched whole, ahead of some of that
 * work, and no byte of it was sent to a second place. */
#include "analyze/attribute/silence.h"

#include <search.h>
#include <stdlib.h>

/* The part of an allocation that its prefetches have covered. Only a call that touches the part
 * extends it, so a program that prefetches in a scattered order is not believed. */
struct prefetched {
    uint64_t base, end;
    uint64_t first_time;
    int32_t device; /* of the last call */
};

static void add_prefetch(struct silence *silence, const struct instance *root,
                         const struct um_event *event) {
    const struct um_call *const call = &event->call;
    const uint64_t end = range_end(call->address, call->bytes);
    struct prefetched *part = map_get(&silence->prefetched, root->number).pointer;
    if (!part) {
        part = allocate(1, sizeof *part);
        *part = (struct prefetched){call->address, end, event->time, call->location_id};
        map_put_pointer(&silence->prefetched, root->number, part);
    }
    const bool overlaps = call->address < part->end && part->base < end;
    silence->is_unexplained |=
        call->location != UM_LOCATION_DEVICE || (overlaps && call->location_id != part->device);
    if (call->address <= part->end && part->base <= end)
        *part = (struct prefetched){MIN(part->base, call->address), MAX(part->end, end),
                                    part->first_time, call->location_id};
}

static void see_prefetch(struct silence *silence, const struct allocation_map *allocations,
                         const struct um_event *event, uint64_t base, uint64_t end) {
    for (const struct instance *root; (root = instance_overlapping(&allocations->live, base, end));
         base = root->end) {
        see_prefetch(silence, allocations, event, base, root->base);
        if (!is_host_kind(root->kind))
            add_prefetch(silence, root, event);
    }
}

/* A prefetch takes whole pages, so it may leave out a View's header or a few last bytes. */
static void end_allocation(struct silence *silence, const struct instance *root) {
    struct prefetched *const part = map_get(&silence->prefetched, root->number).pointer;
    const bool is_covered = part && part->first_time <= silence->last_work &&
                            part->base / GRAIN_SIZE <= root->base / GRAIN_SIZE &&
                            (part->end - 1) / GRAIN_SIZE >= (root->end - 1) / GRAIN_SIZE;
    silence->is_unexplained |=
        !is_host_kind(root->kind) && silence->last_work >= root->born && !is_covered;
    if (part)
        map_remove(&silence->prefetched, root->number);
    free(part);
}

static void see_call(struct silence *silence, const struct allocation_map *allocations,
                     const struct um_event *event) {
    const struct um_call *const call = &event->call;
    if (call->address == 0)
        silence->blind_excess +=
            (call->kind == UM_CALL_ALLOCATE) - (call->kind == UM_CALL_PREFETCH);
    else if (call->kind == UM_CALL_PREFETCH)
        see_prefetch(silence, allocations, event, call->address,
                     range_end(call->address, call->bytes));
}

void silence_see(struct silence *silence, const struct allocation_map *allocations,
                 const struct um_event *event) {
    if (event->type == UM_EVENT_LAUNCH || event->type == UM_EVENT_OPERATION) {
        silence->last_work = event->time;
    } else if (event->type == UM_EVENT_CALL) {
        see_call(silence, allocations, event);
    } else if (event->type == UM_EVENT_FREE) {
        const struct instance *const root = instance_overlapping(
            &allocations->live, event->free.address, range_end(event->free.address, 1));
        if (root)
            end_allocation(silence, root);
    }
}

static void end_live(const void *node, VISIT visit, void *silence) {
    if (visit == leaf || visit == postorder)
        end_allocation(silence, *(const struct instance *const *)node);
}

/* An import's calls have no arguments, so there one prefetch for each allocation has to do. */
bool silence_is_unexplained(struct silence *silence, const struct allocation_map *allocations) {
    const struct process_values *const process = &allocations->accounts->catalog->process_values;
    if (silence->last_work == 0)
        return false;
    if (process->blind_calls >> UM_CALL_ALLOCATE & 1)
        return silence->blind_excess > 0;
    twalk_r(allocations->live, end_live, silence);
    return silence->is_unexplained;
}

void silence_finish(struct silence *silence) {
    map_finish_with(&silence->prefetched, free);
}
