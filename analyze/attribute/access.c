/* What faults on either side have in common. */
#include "analyze/attribute/pass.h"

/* A fault gives only its page, so it may be about any allocation there. These facts keep advice
 * safe, so they count outside the time filter too. */
static void count_for_page(struct pass *pass, struct origin origin, enum fact fact) {
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        struct instance *const owner = pass->owners.parts.items[i].owner;
        if (owner->kind != KIND_UNATTRIBUTED)
            accounts_lasting(&pass->accounts, owner, origin, fact)->count++;
    }
}

bool count_access(struct pass *pass, struct instance *owner, struct origin origin, enum side side,
                  uint32_t access, uint64_t address) {
    if (owner->kind == KIND_UNATTRIBUTED) {
        pass->catalog.process_values.traits |=
            access == UM_ACCESS_ATOMIC ? PROCESS_HAS_STRAY_ATOMICS : 0;
        return false;
    }
    if (access == UM_ACCESS_ATOMIC)
        count_for_page(pass, origin, FACT_ATOMIC);
    struct instance *const root = root_of(owner);
    if (root->first_side == SIDE_NONE)
        root->first_side = (uint8_t)side;
    root->is_initialised |= side != root->first_side;
    if (!root->is_initialised || access == UM_ACCESS_PREFETCH)
        return false;
    if (pass->owners.parts.count > 1 && owners_have_several_roots(&pass->owners)) {
        count_for_page(pass, origin, FACT_UNKNOWN_ACCESS);
        return false;
    }

    const bool is_write = access == UM_ACCESS_WRITE || access == UM_ACCESS_ATOMIC;
    enum fact fact = FACT_UNKNOWN_ACCESS;
    if (is_write)
        fact = side == SIDE_HOST ? FACT_HOST_WRITE : FACT_GPU_WRITE;
    else if (access == UM_ACCESS_READ)
        fact = side == SIDE_HOST ? FACT_HOST_READ : FACT_GPU_READ;
    /* A write outside the time filter still means that the array is not read-only. */
    (is_write ? accounts_lasting(&pass->accounts, owner, origin, fact)
              : accounts_fact(&pass->accounts, owner, origin, fact))
        ->count++;
    if (!is_write || !is_read_mostly(advised_of(&pass->accounts.advised, root), address))
        return false;
    tally_add(accounts_fact(&pass->accounts, owner, origin, FACT_ADVISED_WRITE),
              &(struct tally){.count = 1, .host_wait_ns = side == SIDE_HOST ? HOST_FAULT_NS : 0});
    return true;
}

void observe_fault(const struct pass *pass, enum observation_kind kind,
                   const struct instance *owner, struct origin origin,
                   const struct um_event *event) {
    const struct observer *const observer = pass->accounts.observer;
    if (pass->accounts.is_paused)
        return;
    const bool is_gpu = kind == SEEN_GPU_FAULT;
    observer->see(observer->context,
                  &(struct observation){
                      .kind = kind,
                      .start = event->time,
                      .end = range_end(event->time, is_gpu ? event->gpu_fault.duration : 0),
                      .cell = accounts_cell(&pass->accounts, origin, UM_CAUSE_FAULT + 1),
                      .instance = owner->number,
                      .address = is_gpu ? event->gpu_fault.address : event->cpu_fault.address});
}
