#include "analyze/cost/repeats.h"

#include <stdlib.h>

void repeats_finish(struct repeats *repeats) {
    interner_finish(&repeats->keys);
    free(repeats->all.items);
}

static uint32_t add_run(struct repeats *repeats, struct repeat_key key, uint64_t start,
                        uint64_t duration_ns, uint64_t position) {
    repeats->keys.key_size = sizeof key;
    const uint32_t id = repeats->all.count < REPEATS_MAX ? interner_add(&repeats->keys, &key)
                                                         : interner_find(&repeats->keys, &key);
    if (id == 0)
        return 0;
    if (id > repeats->all.count)
        VECTOR_PUSH(&repeats->all, (struct repeat){.first = position, .start = start});
    struct repeat *const repeat = &repeats->all.items[id - 1];
    repeat->count++;
    repeat->last = position;
    repeat->end = start + duration_ns;
    repeat->busy_ns += duration_ns;
    if (repeats->observer)
        repeats->observer->see(repeats->observer->context,
                               &(struct observation){.kind = SEEN_RUN,
                                                     .start = start,
                                                     .end = repeat->end,
                                                     .repeat = id,
                                                     .position = key.gpu.number ? position : 0});
    return id;
}

static void add_duration(struct durations *durations, uint64_t ns) {
    durations->least_ns = durations->count++ ? MIN(durations->least_ns, ns) : ns;
    durations->sum_ns += ns;
}

uint32_t repeats_add_kernel(struct repeats *repeats, struct repeat_key key,
                            const struct um_event *event, uint64_t position) {
    const struct um_operation *const record = &event->operation;
    const uint32_t id = add_run(repeats, key, event->time, record->duration, position);
    struct repeat *const repeat = repeat_at(repeats, id);
    if (repeat) {
        repeat->is_uneven |=
            record->is_unfinished || (repeat->count > 1 && repeat->blocks != record->blocks);
        repeat->blocks = record->blocks;
    }
    return id;
}

void repeats_end_kernel(struct repeats *repeats, uint32_t id, uint64_t duration_ns,
                        uint64_t wait_ns, uint64_t in_place_ns) {
    struct repeat *const repeat = repeat_at(repeats, id);
    if (!repeat)
        return;
    add_duration(wait_ns > 0 ? &repeat->loaded : &repeat->clean, duration_ns);
    repeat->modelled_ns += wait_ns;
    if (wait_ns > 0)
        return;
    add_duration(in_place_ns > 0 ? &repeat->far : &repeat->near, duration_ns);
    repeat->far_modelled_ns += in_place_ns;
}

/* Only the runs of a region that holds plain host code can be compared. The time of any other
 * region also depends on the work that is launched inside it. */
void repeats_add_region(struct repeats *repeats, const struct left_region *left,
                        uint64_t position) {
    const uint64_t wall_ns = left->end - left->start;
    struct repeat *const repeat =
        repeat_at(repeats, add_run(repeats, (struct repeat_key){.name = left->log_name},
                                   left->start, wall_ns, position));
    if (repeat) {
        repeat->is_uneven |= MAX(repeats->last_launch, repeats->last_region_end) > left->start;
        add_duration(repeats->last_host_wait >= left->start ? &repeat->loaded : &repeat->clean,
                     wall_ns);
    }
    repeats->last_region_end = left->end;
}

uint64_t code_of_kernel(const struct code *code) {
    return (uint64_t)code->device << 32 | code->kernel;
}

uint64_t code_of_region(const struct profile *profile, const struct code *code) {
    const struct region *const region = profile_key(profile, TABLE_REGIONS, code->region);
    return region ? region->name : 0;
}

uint64_t repeat_code(const struct repeats *repeats, uint32_t id, struct shortlist *shortlist) {
    const struct repeat_key *const key = repeat_key_at(repeats, id);
    if (key->gpu.number == 0)
        return shortlist_region(shortlist, key->name).string;
    const uint32_t label = key->label ? shortlist_kernel(shortlist, key->label, false) : 0;
    return code_of_kernel(
        &(struct code){.kernel = label ? label : shortlist_kernel(shortlist, key->name, true),
                       .device = catalog_device(shortlist->catalog, key->gpu).id});
}
