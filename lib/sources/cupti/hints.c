/* The driver calls that prefetch, advise, attach and discard. Each runs at its call's exit. */
#include "lib/base/clock.h"
#include "lib/sources/cupti/window_work.h"
#include "lib/stacks/stacks.h"

static CUmemLocation location_of(CUdevice device) {
    return device == CU_DEVICE_CPU
               ? (CUmemLocation){.type = (CUmemLocationType)UM_LOCATION_HOST}
               : (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

static void emit_one(const struct um_driver_call *call, struct um_call fields,
                     CUmemLocation location, bool is_first) {
    if (!um_call_has_succeeded(call))
        return;
    if ((int)location.type == UM_LOCATION_PART_OF_DEVICE) /* the id's first byte is the device */
        location = location_of(location.id & UINT8_MAX);
    const enum um_location type = (enum um_location)location.type;
    fields.thread = call->thread->id;
    const uint64_t duration = um_now() - *call->data->correlationData;
    fields.duration = is_first && duration < UINT32_MAX ? (uint32_t)duration : 0;
    fields.stack = um_stack_here(call->thread);
    fields.location = (uint8_t)type;
    fields.location_id =
        type == UM_LOCATION_DEVICE || type == UM_LOCATION_HOST_NUMA ? location.id : 0;
    fields.queue = fields.kind == UM_CALL_ADVISE ? 0 : um_queue_of(call, call->stream);
    if (fields.kind == UM_CALL_PREFETCH)
        um_window_work_add(call, fields.queue, UM_NO_RECORD);
    um_put_call(call->thread, *call->data->correlationData, fields);
}

static void emit(const struct um_driver_call *call, struct um_call fields, CUmemLocation location) {
    emit_one(call, fields, location, true);
}

static struct um_call range(enum um_call_kind kind, CUdeviceptr address, size_t bytes,
                            uint32_t argument) {
    return (struct um_call){
        .kind = (uint8_t)kind, .address = address, .bytes = bytes, .argument = argument};
}

void um_on_prefetch(const struct um_driver_call *call) {
    const cuMemPrefetchAsync_params *const p = call->params;
    emit(call, range(UM_CALL_PREFETCH, p->devPtr, p->count, 0), location_of(p->dstDevice));
}

void um_on_prefetch_v2(const struct um_driver_call *call) {
    const struct um_prefetch_v2_params *const p = call->params;
    emit(call, range(UM_CALL_PREFETCH, p->devPtr, p->count, 0), p->location);
}

void um_on_advise(const struct um_driver_call *call) {
    const cuMemAdvise_params *const p = call->params;
    emit(call, range(UM_CALL_ADVISE, p->devPtr, p->count, p->advice), location_of(p->device));
}

void um_on_advise_v2(const struct um_driver_call *call) {
    const struct um_advise_v2_params *const p = call->params;
    emit(call, range(UM_CALL_ADVISE, p->devPtr, p->count, p->advice), p->location);
}

void um_on_attach(const struct um_driver_call *call) {
    const cuStreamAttachMemAsync_params *const p = call->params;
    emit(call, range(UM_CALL_ATTACH, p->dptr, p->length, p->flags), (CUmemLocation){0});
}

static void emit_discards(const struct um_driver_call *call, const CUdeviceptr *addresses,
                          const size_t *sizes, size_t count) {
    for (size_t i = 0; um_call_has_succeeded(call) && i < count; i++)
        emit_one(call, range(UM_CALL_DISCARD, addresses[i], sizes[i], 0), (CUmemLocation){0},
                 i == 0);
}

/* Each location applies from its index up to the next one's. */
void um_on_prefetch_batch(const struct um_driver_call *call) {
    const struct um_prefetch_batch_params *const p = call->params;
    CUmemLocation location = {0};
    for (size_t i = 0, next = 0; um_call_has_succeeded(call) && i < p->count; i++) {
        while (next < p->numPrefetchLocs && p->prefetchLocIdxs[next] <= i)
            location = p->prefetchLocs[next++];
        emit_one(call, range(UM_CALL_PREFETCH, p->dptrs[i], p->sizes[i], 0), location, i == 0);
    }
}

void um_on_discard_batch(const struct um_driver_call *call) {
    const struct um_discard_batch_params *const p = call->params;
    emit_discards(call, p->dptrs, p->sizes, p->count);
}

void um_on_discard_and_prefetch_batch(const struct um_driver_call *call) {
    const struct um_prefetch_batch_params *const p = call->params;
    emit_discards(call, p->dptrs, p->sizes, p->count);
    um_on_prefetch_batch(call);
}
