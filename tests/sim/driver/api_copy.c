/* Memsets and copies run on the GPU too, and fault like kernels. */
#include "tests/sim/driver/api.h"
#include "tests/sim/driver/link.h"

#include <string.h>

/* The quickest copies of a few bytes from pageable memory, in an RTX 3090's trace. */
enum { STAGING_NS = 11600 };

struct transfer {
    void *destination;
    const void *source; /* NULL for a memset */
    size_t bytes;
    size_t value;
    bool is_between_gpus;
};

static CUpti_ActivityMemoryKind kind_at(const void *data) {
    const int home = sim_fixed_home((uintptr_t)data);
    if (home != SIM_NOWHERE)
        return home == SIM_CPU ? CUPTI_ACTIVITY_MEMORY_KIND_PINNED
                               : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
    return sim_is_malloc((uintptr_t)data) ? CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE
                                          : CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;
}

/* Pageable memory goes through a buffer of the driver's. To or from managed memory, that is
 * reported to take twice as long. */
static void cross_link(const void *end, const void *other_end, size_t bytes) {
    sim_cross_link(end, bytes);
    if (!other_end || kind_at(end) != CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        return;
    sim_take_time(STAGING_NS);
    if (kind_at(other_end) == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED)
        sim_cross_link(end, bytes);
}

/* Goes upwards in small steps, whichever order the C library would choose. */
static void run_transfer(void *argument, size_t threads) {
    enum { STEP = 2048 };
    const struct transfer *transfer = argument;
    (void)threads;
    for (size_t done = 0; done < transfer->bytes; done += STEP) {
        char *destination = (char *)transfer->destination + done;
        const size_t bytes = SIM_MIN(STEP, transfer->bytes - done);
        if (transfer->source)
            memcpy(destination, (const char *)transfer->source + done, bytes);
        else
            memset(destination, (int)transfer->value, bytes);
    }
    cross_link(transfer->destination, transfer->source, transfer->bytes);
    if (transfer->source)
        cross_link(transfer->source, transfer->destination, transfer->bytes);
}

enum waiting { RETURN_AT_ONCE, WAIT };

static CUpti_ActivityKind kind_of(const struct transfer *transfer) {
    if (transfer->is_between_gpus)
        return CUPTI_ACTIVITY_KIND_MEMCPY2;
    return transfer->source ? CUPTI_ACTIVITY_KIND_MEMCPY : CUPTI_ACTIVITY_KIND_MEMSET;
}

static CUresult submit_transfer(struct sim_call *call, CUstream stream, enum waiting waiting,
                                struct transfer transfer) {
    const struct sim_work work = {
        .record = {.kind = kind_of(&transfer),
                   .subkind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
                   .value = transfer.bytes,
                   .flags = kind_at(transfer.source) << 8 | kind_at(transfer.destination),
                   .name = transfer.source ? "[memcpy]" : "[memset]"},
        .body = run_transfer,
        .argument_bytes = sizeof transfer,
        .argument = (void *)&transfer,
    };
    const CUresult result =
        transfer.destination ? sim_submit(call, stream, work) : CUDA_ERROR_INVALID_VALUE;
    if (waiting == WAIT && result == CUDA_SUCCESS)
        sim_wait(call, stream);
    return sim_call_exit(call, result);
}

static struct transfer fill(CUdeviceptr destination, unsigned char value, size_t bytes) {
    return (struct transfer){SIM_POINTER(destination), NULL, bytes, value, false};
}

static struct transfer copy(CUdeviceptr destination, CUdeviceptr source, size_t bytes) {
    return (struct transfer){SIM_POINTER(destination), SIM_POINTER(source), bytes, 0, false};
}

CUresult cuMemsetD8(CUdeviceptr destination, unsigned char value, size_t bytes) {
    SIM_ENTER_STREAM(cuMemsetD8_v2, _ptds, destination, value, bytes);
    return submit_transfer(&call, NULL, RETURN_AT_ONCE, fill(destination, value, bytes));
}

CUresult cuMemsetD8Async(CUdeviceptr destination, unsigned char value, size_t bytes,
                         CUstream stream) {
    SIM_ENTER_STREAM(cuMemsetD8Async, _ptsz, destination, value, bytes, stream);
    return submit_transfer(&call, stream, RETURN_AT_ONCE, fill(destination, value, bytes));
}

CUresult cuMemcpy(CUdeviceptr destination, CUdeviceptr source, size_t bytes) {
    SIM_ENTER_STREAM(cuMemcpy, _ptds, destination, source, bytes);
    return submit_transfer(&call, NULL, WAIT, copy(destination, source, bytes));
}

CUresult cuMemcpyAsync(CUdeviceptr destination, CUdeviceptr source, size_t bytes, CUstream stream) {
    SIM_ENTER_STREAM(cuMemcpyAsync, _ptsz, destination, source, bytes, stream);
    return submit_transfer(&call, stream, RETURN_AT_ONCE, copy(destination, source, bytes));
}

CUresult cuMemcpyHtoD(CUdeviceptr destination, const void *source, size_t bytes) {
    SIM_ENTER_STREAM(cuMemcpyHtoD_v2, _ptds, destination, source, bytes);
    return submit_transfer(&call, NULL, WAIT, copy(destination, (uintptr_t)source, bytes));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr destination, const void *source, size_t bytes,
                           CUstream stream) {
    SIM_ENTER_STREAM(cuMemcpyHtoDAsync_v2, _ptsz, destination, source, bytes, stream);
    return submit_transfer(&call, stream, RETURN_AT_ONCE,
                           copy(destination, (uintptr_t)source, bytes));
}

CUresult cuMemcpyDtoH(void *destination, CUdeviceptr source, size_t bytes) {
    SIM_ENTER_STREAM(cuMemcpyDtoH_v2, _ptds, destination, source, bytes);
    return submit_transfer(&call, NULL, WAIT, copy((uintptr_t)destination, source, bytes));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr destination, CUcontext destination_context,
                           CUdeviceptr source, CUcontext source_context, size_t bytes,
                           CUstream stream) {
    SIM_ENTER_STREAM(cuMemcpyPeerAsync, _ptsz, destination, destination_context, source,
                     source_context, bytes, stream);
    struct transfer transfer = copy(destination, source, bytes);
    transfer.is_between_gpus = destination_context != source_context;
    return submit_transfer(&call, stream, RETURN_AT_ONCE, transfer);
}
