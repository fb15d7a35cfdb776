/* Recording an event waits for its stream, so every event has already happened. */
#include "tests/sim/runtime/runtime.h"

#include <stdlib.h>

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags) {
    (void)flags;
    *event = malloc(1);
    return *event ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    free(event);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return event ? cudaSuccess : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    if (!event)
        return cudaErrorInvalidResourceHandle;
    const cudaError_t error = libcudart_static_start();
    const CUresult result = error ? (CUresult)error : DRIVER(cuStreamSynchronize)(stream);
    return result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ? cudaSuccess
                                                           : libcudart_static_finish(result);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
    (void)stream;
    (void)flags;
    return cudaEventSynchronize(event);
}
