/* Who asked for a migration. */
#include "analyze/attribute/pass.h"

/* Room is made for a prefetch, or else for the fault being served. */
static void find_evictor(struct pass *pass, struct transfer *transfer) {
    const struct open_fault *const fault =
        stalls_latest(&pass->stalls, transfer->origin.device_slot);
    const struct room_taker prefetch = hint_needing_room(pass, transfer->event, fault != NULL);
    if (prefetch.address || (prefetch.context && transfer->origin.context == 0))
        transfer->waiting = SIDE_NONE;
    else if (fault)
        transfer->evictor = accounts_partner(&pass->accounts, fault->owner);
    if (prefetch.address && !pass->owners.is_inferring)
        transfer->evictor = accounts_partner(
            &pass->accounts, owners_main(&pass->owners, prefetch.address, 1, transfer->move.time));
    if (transfer->origin.context == 0)
        transfer->origin.context = prefetch.context;
}

void find_origin(struct pass *pass, struct transfer *transfer) {
    const struct um_event *const event = transfer->event;
    const uint32_t device_slot = catalog_device_slot(&pass->catalog, event->migration.device);
    const enum um_cause cause = transfer->move.cause;
    transfer->origin = (struct origin){0, device_slot};
    if (cause == UM_CAUSE_USER_PREFETCH)
        return;
    if (cause != UM_CAUSE_ACCESS_COUNTER)
        transfer->waiting = SIDE_GPU;
    if (transfer->move.direction == TO_HOST && (is_by_fault(cause) || cause == UM_CAUSE_UNKNOWN)) {
        transfer->origin.context = context_of_cause_on_host(pass, event);
        /* A GPU's fault also sends pages to the host, where that is their preferred location. */
        const bool is_for_gpu = pass->catalog.counters >> UM_COUNTER_CPU_FAULT & 1 &&
                                stalls_latest(&pass->stalls, device_slot);
        if (transfer->origin.context == 0 && !is_for_gpu)
            transfer->origin.context = context_on_host(pass, 0, 0);
        if (transfer->origin.context != 0) {
            transfer->waiting = SIDE_HOST;
            return;
        }
    }
    transfer->origin.context =
        context_on_gpu(pass, device_slot, event->time, event->time, event->migration.bytes);
    if (cause == UM_CAUSE_EVICTION)
        find_evictor(pass, transfer);
}
