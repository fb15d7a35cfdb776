/* Accesses keep advice safe, so they count outside the time filter too. */
#include "analyze/attribute/access.h"

#include "analyze/cost/constants.h"
#include "analyze/pages/moves.h"

static void note_access(struct instance *owner, pattern access) {
    root_of(owner)->accesses |= (uint8_t)(access / HOST_READS);
}

/* A fault gives only its page, so it may be about any allocation there. */
static void note_for_page(const struct scene *scene, pattern access) {
    for (size_t i = 0; i < scene->owners.parts.count; i++)
        note_access(scene->owners.parts.items[i].owner, access);
}

bool count_access(struct scene *scene, struct instance *owner, struct origin origin, enum side side,
                  uint32_t access, uint64_t address) {
    if (owner->kind == KIND_UNATTRIBUTED) {
        scene->catalog.process_values.traits |=
            access == UM_ACCESS_ATOMIC ? PROCESS_HAS_STRAY_ATOMICS : 0;
        return false;
    }
    if (access == UM_ACCESS_ATOMIC)
        note_for_page(scene, ATOMICS);
    struct instance *const root = root_of(owner);
    if (root->first_side == SIDE_NONE)
        root->first_side = (uint8_t)side;
    root->is_initialised |= side != root->first_side;
    if (!root->is_initialised || access == UM_ACCESS_PREFETCH)
        return false;

    const bool is_write = access == UM_ACCESS_WRITE || access == UM_ACCESS_ATOMIC;
    if (scene->owners.parts.count > 1 && owners_have_several_roots(&scene->owners))
        note_for_page(scene, UNKNOWN_ACCESS);
    else if (is_write)
        note_access(root, side == SIDE_HOST ? HOST_WRITES : GPU_WRITES);
    else if (access == UM_ACCESS_READ)
        note_access(root, side == SIDE_HOST ? HOST_READS : GPU_READS);
    else
        note_access(root, UNKNOWN_ACCESS);

    if (side == SIDE_GPU && scene->catalog.devices.count > 1 &&
        (is_write || access == UM_ACCESS_READ))
        accounts_tally(&scene->accounts, owner, (struct origin){.gpu = origin.gpu},
                       is_write ? FLOW_GPU_WRITE : FLOW_GPU_READ, 0)
            ->count++;

    const uint32_t advice = accounts_advice(&scene->accounts, root, address, address + 1);
    if (!is_write || !(advice & HAS_READ_MOSTLY))
        return false;
    if (side == SIDE_HOST)
        pages_invalidate_copies(&scene->allocations.pages, address);
    tally_add(accounts_flow(&scene->accounts, owner, origin, FLOW_ADVISED_WRITE, advice),
              &(struct tally){.count = 1, .host_wait_ns = side == SIDE_HOST ? HOST_FAULT_NS : 0});
    return true;
}

void observe_fault(const struct scene *scene, enum observation_kind kind,
                   const struct instance *owner, struct origin origin,
                   const struct um_event *event) {
    const struct observer *const observer = scene->accounts.observer;
    if (scene->accounts.is_paused)
        return;
    const bool is_gpu = kind == SEEN_GPU_FAULT;
    observer->see(observer->context,
                  &(struct observation){
                      .kind = kind,
                      .start = event->time,
                      .end = range_end(event->time, is_gpu ? event->gpu_fault.duration : 0),
                      .cell = accounts_cell(&scene->accounts, origin, UM_CAUSE_FAULT + 1),
                      .instance = owner->number,
                      .address = is_gpu ? event->gpu_fault.address : event->cpu_fault.address});
}
