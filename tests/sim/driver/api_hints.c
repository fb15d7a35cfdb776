#include "tests/sim/driver/api.h"

/* The CUDA 13 header gives these names to the second versions. */
#undef cuMemPrefetchAsync
#undef cuMemAdvise

/* The median of 180 prefetch calls in a T4's trace. No trace holds an advice call. */
enum { HINT_CALL_NS = 3900 };

struct range_work {
    uintptr_t address;
    size_t bytes;
    bool discards;
    int destination; /* SIM_NOWHERE for a plain discard */
};

static bool takes_hints(CUdeviceptr address, size_t bytes) {
    return bytes > 0 && (sim_is_managed(address, bytes) ||
                         (sim_settings()->can_use_malloc && sim_is_malloc(address)));
}

static CUmemLocation location_of(CUdevice device) {
    return (CUmemLocation){
        device == CU_DEVICE_CPU ? CU_MEM_LOCATION_TYPE_HOST : CU_MEM_LOCATION_TYPE_DEVICE, device};
}

static void run_range_work(void *argument, size_t threads) {
    const struct range_work *range = argument;
    (void)threads;
    if (range->discards)
        sim_discard(range->address, range->bytes);
    if (range->destination != SIM_NOWHERE)
        sim_prefetch(range->address, range->bytes, range->destination);
}

static CUresult submit_range(const struct sim_call *call, CUstream stream, CUdeviceptr address,
                             size_t bytes, const CUmemLocation *location, bool discards) {
    struct range_work range = {address, bytes, discards,
                               location ? sim_processor_at(*location) : SIM_NOWHERE};
    if ((location && range.destination == SIM_NOWHERE) || sim_settings()->lacks_concurrent_access)
        return CUDA_ERROR_INVALID_DEVICE;
    if (!takes_hints(address, bytes))
        return CUDA_ERROR_INVALID_VALUE;
    sim_take_time(HINT_CALL_NS);
    return sim_submit(call, stream,
                      (struct sim_work){.body = run_range_work,
                                        .argument_bytes = sizeof range,
                                        .argument = (void *)&range});
}

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUdevice device, CUstream stream) {
    SIM_ENTER_STREAM(cuMemPrefetchAsync, _ptsz, address, bytes, device, stream);
    const CUmemLocation location = location_of(device);
    return sim_call_exit(&call, submit_range(&call, stream, address, bytes, &location, false));
}

CUresult cuMemPrefetchAsync_v2(CUdeviceptr address, size_t bytes, CUmemLocation location,
                               unsigned int flags, CUstream stream) {
    SIM_ENTER_STREAM(cuMemPrefetchAsync_v2, _ptsz, address, bytes, location, flags, stream);
    if (flags)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    return sim_call_exit(&call, submit_range(&call, stream, address, bytes, &location, false));
}

static CUresult submit_batch(const struct sim_call *call,
                             const cuMemPrefetchBatchAsync_params *batch, bool discards) {
    const bool is_legacy_stream = batch->hStream ? batch->hStream == CU_STREAM_LEGACY
                                                 : !sim_settings()->uses_per_thread_streams;
    if (batch->flags || is_legacy_stream)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0, k = 0; i < batch->count; i++) {
        while (k + 1 < batch->numPrefetchLocs && batch->prefetchLocIdxs[k + 1] <= i)
            k++;
        SIM_RETURN_ON_ERROR(submit_range(call, batch->hStream, batch->dptrs[i], batch->sizes[i],
                                         batch->numPrefetchLocs ? &batch->prefetchLocs[k] : NULL,
                                         discards));
    }
    return CUDA_SUCCESS;
}

#define BATCH addresses, sizes, count, locations, indexes, location_count, flags, stream
#define BATCH_PARAMETERS                                                           \
    CUdeviceptr *addresses, size_t *sizes, size_t count, CUmemLocation *locations, \
        size_t *indexes, size_t location_count, unsigned long long flags, CUstream stream

/* NOLINTBEGIN(readability-non-const-parameter): the driver's signatures */
CUresult cuMemPrefetchBatchAsync(BATCH_PARAMETERS) {
    SIM_ENTER_STREAM(cuMemPrefetchBatchAsync, _ptsz, BATCH);
    return sim_call_exit(&call, submit_batch(&call, &params, false));
}

CUresult cuMemDiscardAndPrefetchBatchAsync(BATCH_PARAMETERS) {
    SIM_ENTER_STREAM(cuMemDiscardAndPrefetchBatchAsync, _ptsz, BATCH);
    const cuMemPrefetchBatchAsync_params batch = {BATCH};
    return sim_call_exit(&call, submit_batch(&call, &batch, true));
}

CUresult cuMemDiscardBatchAsync(CUdeviceptr *addresses, size_t *sizes, size_t count,
                                unsigned long long flags, CUstream stream) {
    SIM_ENTER_STREAM(cuMemDiscardBatchAsync, _ptsz, addresses, sizes, count, flags, stream);
    const cuMemPrefetchBatchAsync_params batch = {
        .dptrs = addresses, .sizes = sizes, .count = count, .flags = flags, .hStream = stream};
    return sim_call_exit(&call, submit_batch(&call, &batch, true));
}
/* NOLINTEND(readability-non-const-parameter) */

static CUresult advise(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                       CUmemLocation location) {
    const int processor = sim_processor_at(location);
    if (!takes_hints(address, bytes) || advice < CU_MEM_ADVISE_SET_READ_MOSTLY ||
        advice > CU_MEM_ADVISE_UNSET_ACCESSED_BY)
        return CUDA_ERROR_INVALID_VALUE;
    if (processor == SIM_NOWHERE &&
        (advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY))
        return CUDA_ERROR_INVALID_DEVICE;
    if (advice >= CU_MEM_ADVISE_SET_ACCESSED_BY && processor == SIM_CPU &&
        location.type != CU_MEM_LOCATION_TYPE_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    if (sim_settings()->lacks_concurrent_access)
        return CUDA_ERROR_INVALID_DEVICE;
    sim_take_time(HINT_CALL_NS);
    sim_advise(address, bytes, advice, processor);
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice, CUdevice device) {
    SIM_ENTER(cuMemAdvise, address, bytes, advice, device);
    return sim_call_exit(&call, advise(address, bytes, advice, location_of(device)));
}

CUresult cuMemAdvise_v2(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                        CUmemLocation location) {
    SIM_ENTER(cuMemAdvise_v2, address, bytes, advice, location);
    return sim_call_exit(&call, advise(address, bytes, advice, location));
}

/* Attaching moves nothing on a GPU that can take page faults. */
CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes,
                                unsigned int flags) {
    SIM_ENTER_STREAM(cuStreamAttachMemAsync, _ptsz, stream, address, bytes, flags);
    return sim_call_exit(&call, takes_hints(address, bytes ? bytes : 1) ? CUDA_SUCCESS
                                                                        : CUDA_ERROR_INVALID_VALUE);
}
