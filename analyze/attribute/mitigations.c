#include "analyze/attribute/mitigations.h"

#include "analyze/attribute/gpu_side.h"
#include "analyze/attribute/neighbours.h"
#include "analyze/pages/moves.h"

enum { CPU_TAKES_PART = 1 };

void mitigations_finish(struct mitigations *mitigations) {
    map_finish(&mitigations->throttled_until);
}

/* These records can name the CPU with an id that is not a device's, so ids are only looked up. */
static struct origin origin_on_device(struct scene *scene, uint32_t device, uint64_t time) {
    const struct gpu_slot gpu = {(uint32_t)map_get(&scene->catalog.device_slots, device).number};
    return gpu.number ? origin_on_gpu(scene, gpu, time, time, 0) : (struct origin){0};
}

static void apply_thrashing(struct mitigations *mitigations, const struct um_event *event) {
    struct scene *const scene = mitigations->scene;
    const struct um_thrashing *const record = &event->thrashing;
    struct origin origin = {0};
    for (uint64_t bits = record->devices; bits && origin.context.number == 0; bits &= bits - 1)
        origin = origin_on_device(scene, (uint32_t)__builtin_ctzll(bits), event->time);
    if (origin.context.number == 0 && record->flags & CPU_TAKES_PART)
        origin.context = context_on_host(mitigations->cpu_side, 0, 0);
    accounts_follow(&scene->accounts, origin.context);
    struct instance *const owner =
        owners_main(&scene->owners, record->address, record->bytes, event->time);
    accounts_tally(&scene->accounts, owner, origin, MEASURE_THRASHING, 0)->count++;
    count_seen(scene, owner, UM_COUNTER_THRASHING);
    bool is_counted = false;
    for (size_t i = 0; i < scene->owners.parts.count; i++) {
        const struct part *const part = &scene->owners.parts.items[i];
        if (part->owner->kind == KIND_UNATTRIBUTED)
            continue;
        tally_add(
            accounts_flow(&scene->accounts, part->owner, origin, FLOW_THRASH_FLAG, 0),
            &(struct tally){.count = part->owner == owner && !is_counted, .peak = part->bytes});
        is_counted |= part->owner == owner;
        /* The driver may pin a page before it has made enough trips to count as bouncing. */
        if (history_begin(&scene->allocations, part->owner)->shares_block)
            note_page_mates(scene, part);
        pages_flag_thrashing(&scene->allocations.pages, part->address, part->address + part->bytes);
    }
}

/* The driver throttles many pages at once, and the processor waits for them together. */
static uint64_t newly_throttled(struct mitigations *mitigations, struct gpu_slot gpu,
                                const struct um_event *event) {
    const uint64_t end = range_end(event->time, event->throttling.duration);
    const uint64_t start =
        MAX(event->time, map_get(&mitigations->throttled_until, gpu.number).number);
    if (end <= start)
        return 0;
    map_put_number(&mitigations->throttled_until, gpu.number, end);
    return end - start;
}

static void apply_throttling(struct mitigations *mitigations, const struct um_event *event) {
    struct scene *const scene = mitigations->scene;
    const struct um_throttling *const record = &event->throttling;
    const bool is_host = record->flags & CPU_TAKES_PART;
    const struct origin origin =
        is_host ? (struct origin){.context = context_on_host(mitigations->cpu_side, 0, 0)}
                : origin_on_device(scene, record->processor, event->time);
    accounts_follow(&scene->accounts, origin.context);
    struct instance *const owner = owners_main(&scene->owners, page_of(scene, record->address),
                                               page_size_of(scene), event->time);
    tally_add(accounts_tally(&scene->accounts, owner, origin, MEASURE_THROTTLING, 0),
              &(struct tally){.count = 1, .stall_ns = record->duration});
    count_seen(scene, owner, UM_COUNTER_THROTTLING);
    const uint64_t waited_ns = newly_throttled(mitigations, origin.gpu, event);
    if (!is_host)
        waits_add_throttle(&scene->waits, origin.gpu, waited_ns);
    if (owner->kind != KIND_UNATTRIBUTED)
        tally_add(accounts_flow(&scene->accounts, owner, origin, FLOW_THROTTLE, 0),
                  &(struct tally){.count = 1,
                                  .stall_ns = waited_ns,
                                  .gpu_wait_ns = is_host ? 0 : waited_ns,
                                  .host_wait_ns = is_host ? waited_ns : 0});
}

static void apply_remote_map(struct mitigations *mitigations, const struct um_event *event) {
    struct scene *const scene = mitigations->scene;
    const struct um_remote_map *const record = &event->remote_map;
    struct origin origin = origin_on_device(scene, record->destination_id, event->time);
    if (origin.context.number == 0) {
        const struct origin other = origin_on_device(scene, record->source_id, event->time);
        origin = other.context.number != 0 || origin.gpu.number == 0 ? other : origin;
    }
    accounts_follow(&scene->accounts, origin.context);
    owners_split(&scene->owners, record->address, record->bytes, event->time);
    for (size_t i = 0; i < scene->owners.parts.count; i++) {
        const struct part *const part = &scene->owners.parts.items[i];
        accounts_tally(&scene->accounts, part->owner, origin, MEASURE_REMOTE_MAP, 0)->bytes +=
            part->bytes;
        count_seen(scene, part->owner, UM_COUNTER_REMOTE_MAP);
        if (part->owner->kind == KIND_UNATTRIBUTED ||
            !(scene->catalog.process_values.features & UM_FEATURE_SCANS))
            continue;
        history_begin(&scene->allocations, part->owner)->has_mapping = true;
        scene->seen.mapped_bytes += part->bytes;
        pages_map_remotely(&scene->allocations.pages, part->address, part->address + part->bytes);
    }
}

void apply_mitigation(struct mitigations *mitigations, const struct um_event *event) {
    if (event->type == UM_EVENT_THRASHING)
        apply_thrashing(mitigations, event);
    else if (event->type == UM_EVENT_THROTTLING)
        apply_throttling(mitigations, event);
    else if (event->type == UM_EVENT_REMOTE_MAP)
        apply_remote_map(mitigations, event);
}
