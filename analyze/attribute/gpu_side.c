#include "analyze/attribute/gpu_side.h"

#include "analyze/attribute/access.h"

/* A fault can be stamped before the kernel that raised it, but still overlaps that kernel. */
static struct context_id context_of_next_operation(struct scene *scene, struct gpu_slot gpu,
                                                   uint64_t end) {
    const struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_GPU];
    for (uint64_t i = ahead->head; i < ahead->tail; i++) {
        const struct um_event *const event = ring_at(ahead, i);
        if (event->time >= end)
            break;
        if (catalog_gpu(&scene->catalog, event->operation.device).number == gpu.number)
            return operations_context_of(&scene->operations, &event->operation);
    }
    return (struct context_id){0};
}

struct context_id find_context_on_gpu(struct scene *scene, struct gpu_slot gpu, uint64_t start,
                                      uint64_t end, uint64_t bytes) {
    bool is_ambiguous;
    struct context_id context =
        operations_context_at(&scene->operations, gpu, start, &is_ambiguous);
    if (is_ambiguous && !scene->accounts.is_paused) {
        scene->seen.has_ambiguous_events = true;
        scene->seen.ambiguous_bytes += bytes;
    }
    if (context.number == 0)
        context = context_of_next_operation(scene, gpu, end);
    const struct open_fault *const fault =
        context.number == 0 ? stalls_latest(&scene->stalls, gpu) : NULL;
    return fault ? fault->origin.context : context;
}

/* A kernel's faults should fall in the arrays that it was passed. Many that do not show that it
 * finds arrays in other ways. A __managed__ variable is never passed, so it shows nothing. */
static void check_scan(struct scene *scene, const struct instance *owner, uint64_t time) {
    struct process_values *const values = &scene->catalog.process_values;
    if (time >= scene->seen.scanned_until || time < scene->seen.unscanned_until ||
        owner->kind == KIND_STATIC || scene->accounts.is_paused)
        return;
    uint64_t passed_until = 0; /* a fault gives only its page, which arrays can share */
    for (size_t i = 0; i < scene->owners.parts.count; i++)
        passed_until = MAX(passed_until, root_of(scene->owners.parts.items[i].owner)->passed_until);
    values->scanned_faults++;
    values->unpassed_faults += passed_until == 0 || passed_until + clock_tolerance_ns < time;
}

void apply_gpu_fault(struct scene *scene, const struct um_event *event) {
    const struct um_gpu_fault *const record = &event->gpu_fault;
    const uint64_t end = event->time + MIN(record->duration, INT64_MAX);
    const struct origin origin =
        origin_on_gpu(scene, catalog_gpu(&scene->catalog, record->device), event->time, end, 0);
    accounts_follow(&scene->accounts, origin.context);
    struct instance *const owner = owners_main(&scene->owners, page_of(scene, record->address),
                                               page_size_of(scene), event->time);
    struct tally *const tally =
        accounts_tally(&scene->accounts, owner, origin, MEASURE_GPU_FAULT, UM_CAUSE_FAULT + 1);
    tally->count++;
    tally->bytes += record->faults;
    count_faulting_kernel(scene);
    check_scan(scene, owner, event->time);
    count_seen(scene, owner, UM_COUNTER_GPU_FAULT);
    if (scene->accounts.observer)
        observe_fault(scene, SEEN_GPU_FAULT, owner, origin, event);

    const bool is_unmanaged = owner->kind == KIND_INFERRED &&
                              event->time + clock_tolerance_ns < scene->catalog.first_allocation;
    scene->seen.faults_before_allocation += is_unmanaged && !scene->accounts.is_paused;
    const bool is_advised_write =
        count_access(scene, owner, origin, SIDE_GPU, record->access, record->address);
    struct open_fault *const fault = stalls_open(&scene->stalls, owner, origin, event->time, end);
    if (fault) {
        fault->address = record->address;
        fault->may_be_first_touch =
            owner->kind != KIND_UNATTRIBUTED && !is_unmanaged && !root_of(owner)->has_unseen_use;
        fault->is_in_copy = operations_is_copy(&scene->operations, origin.context);
        fault->advice =
            accounts_advice(&scene->accounts, root_of(owner), record->address, record->address + 1);
        fault->is_advised_write = is_advised_write;
    }
}
