#include "tests/sim/driver/api.h"
#include "tests/sim/driver/graph.h"

#include <stdatomic.h>
#include <stdlib.h>

struct CUstream_st {
    uint32_t id;
    int device;
    CUgraph capture;
};

static _Atomic uint32_t last_stream = SIM_DEFAULT_STREAM;

/* A destroyed stream's handle is used again at once. */
static _Atomic CUstream spare;

static bool is_default(CUstream stream) {
    return stream == NULL || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static uint32_t id_of(CUstream stream) {
    return is_default(stream) ? SIM_DEFAULT_STREAM : stream->id;
}

int sim_device_of(CUstream stream) {
    return is_default(stream) ? -1 : stream->device;
}

CUresult sim_submit(const struct sim_call *call, CUstream stream, struct sim_work work) {
    if (!call->data.context)
        return CUDA_ERROR_INVALID_CONTEXT;
    work.record.device =
        (uint32_t)(is_default(stream) ? call->data.context->device : stream->device);
    work.record.correlation = call->data.correlationId;
    work.record.stream = id_of(stream);
    if (is_default(stream) || !stream->capture)
        sim_enqueue(&work);
    else
        sim_graph_add(stream->capture, &work, call->data.context);
    return CUDA_SUCCESS;
}

CUresult sim_wait(const struct sim_call *call, CUstream stream) {
    if (!call->data.context && is_default(stream))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!is_default(stream) && stream->capture)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    sim_synchronise(is_default(stream) ? call->data.context->device : SIM_ALL_DEVICES,
                    id_of(stream));
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags) {
    SIM_ENTER(cuStreamCreate, stream, flags);
    if (!call.data.context)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_CONTEXT);
    *stream = atomic_exchange(&spare, NULL);
    if (!*stream)
        *stream = sim_checked(malloc(sizeof **stream));
    **stream = (struct CUstream_st){.id = ++last_stream, .device = call.data.context->device};
    sim_notify_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED, call.data.context, *stream);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuStreamDestroy(CUstream stream) {
    SIM_ENTER(cuStreamDestroy_v2, stream);
    if (is_default(stream))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    sim_notify_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, call.data.context, stream);
    free(atomic_exchange(&spare, stream));
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream stream) {
    SIM_RETURN_ON_ERROR(sim_check_driver(true));
    const cuStreamSynchronize_params params = {stream};
    struct sim_call call = {
        .id = SIM_PICK_ID(SIM_CALLBACK_ID(cuStreamSynchronize),
                          SIM_CALLBACK_ID(cuStreamSynchronize_ptsz)),
        .data = {.functionName = __func__, .functionParams = &params},
    };
    sim_call_enter(&call, sim_context());
    return sim_call_exit(&call, sim_wait(&call, stream));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    SIM_ENTER_STREAM(cuStreamBeginCapture_v2, _ptsz, stream, mode);
    if (is_default(stream) || stream->capture)
        return sim_call_exit(&call, CUDA_ERROR_ILLEGAL_STATE);
    stream->capture = sim_graph_create();
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    SIM_ENTER_STREAM(cuStreamEndCapture, _ptsz, stream, graph);
    if (is_default(stream) || !stream->capture)
        return sim_call_exit(&call, CUDA_ERROR_ILLEGAL_STATE);
    *graph = stream->capture;
    stream->capture = NULL;
    return sim_call_exit(&call, CUDA_SUCCESS);
}
