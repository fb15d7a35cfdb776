#include "analyze/attribute/access.h"

#include "analyze/cost/constants.h"
#include "analyze/pages/moves.h"

/* A fault gives only its page, so it may be about any allocation there. */
void note_access_to_page(const struct scene *scene, pattern access) {
    for (size_t i = 0; i < scene->owners.parts.count; i++)
        note_access(scene->owners.parts.items[i].owner, access);
}

bool count_access_in_detail(struct scene *scene, struct instance *owner, struct origin origin,
                            enum side side, bool is_write, uint64_t address) {
    if (side == SIDE_GPU && scene->catalog.devices.count > 1)
        accounts_tally(&scene->accounts, owner, (struct origin){.gpu = origin.gpu},
                       is_write ? FLOW_GPU_WRITE : FLOW_GPU_READ, 0)
            ->count++;

    const uint32_t advice = accounts_advice(&scene->accounts, root_of(owner), address, address + 1);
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
