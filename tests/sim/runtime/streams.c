#include "tests/sim/runtime/runtime.h"

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    FORWARD(cuStreamCreate, stream, 0);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags) {
    FORWARD(cuStreamCreate, stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    FORWARD(cuStreamDestroy, stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    FORWARD(cuStreamSynchronize, stream);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    FORWARD(cuStreamBeginCapture, stream, (CUstreamCaptureMode)mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    FORWARD(cuStreamEndCapture, stream, graph);
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags) {
    FORWARD(cuGraphInstantiate, executable, graph, flags);
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    FORWARD(cuGraphLaunch, executable, stream);
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    FORWARD(cuGraphDestroy, graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    FORWARD(cuGraphExecDestroy, executable);
}

cudaError_t cudaMemset(void *destination, int value, size_t bytes) {
    FORWARD(cuMemsetD8, (CUdeviceptr)destination, (unsigned char)value, bytes);
}

cudaError_t cudaMemsetAsync(void *destination, int value, size_t bytes, cudaStream_t stream) {
    FORWARD(cuMemsetD8Async, (CUdeviceptr)destination, (unsigned char)value, bytes, stream);
}

cudaError_t cudaMemcpy(void *destination, const void *source, size_t bytes,
                       enum cudaMemcpyKind kind) {
    if (kind == cudaMemcpyHostToDevice)
        FORWARD(cuMemcpyHtoD, (CUdeviceptr)destination, source, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        FORWARD(cuMemcpyDtoH, destination, (CUdeviceptr)source, bytes);
    FORWARD(cuMemcpy, (CUdeviceptr)destination, (CUdeviceptr)source, bytes);
}

cudaError_t cudaMemcpyAsync(void *destination, const void *source, size_t bytes,
                            enum cudaMemcpyKind kind, cudaStream_t stream) {
    (void)kind;
    FORWARD(cuMemcpyAsync, (CUdeviceptr)destination, (CUdeviceptr)source, bytes, stream);
}

#define SHAPE(grid, block) (grid).x, (grid).y, (grid).z, (block).x, (block).y, (block).z

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    FORWARD(cuLaunchKernel, (CUfunction)kernel, SHAPE(grid, block), (unsigned int)shared_bytes,
            stream, arguments, NULL);
}

cudaError_t cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                        size_t shared_bytes, cudaStream_t stream) {
    FORWARD(cuLaunchCooperativeKernel, (CUfunction)kernel, SHAPE(grid, block),
            (unsigned int)shared_bytes, stream, arguments);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel,
                                void **arguments) {
    const CUlaunchConfig driver_config = {SHAPE(config->gridDim, config->blockDim),
                                          .hStream = config->stream};
    FORWARD(cuLaunchKernelEx, &driver_config, (CUfunction)kernel, arguments, NULL);
}

struct byte_range {
    char *data;
    size_t bytes;
};

static void touch(void *argument, size_t threads) {
    const struct byte_range *range = argument;
    (void)threads;
    for (size_t offset = 0; offset < range->bytes; offset += 4096)
        __atomic_fetch_add(&range->data[offset], 1, __ATOMIC_RELAXED);
}

cudaError_t cudaSimTouch(void *data, size_t bytes, cudaStream_t stream) {
    static const struct sim_kernel kernel = {"touch", touch, sizeof(struct byte_range)};
    struct byte_range range = {data, bytes};
    const dim3 grid = {(unsigned int)(bytes / 4096 + 1), 1, 1}, block = {1, 1, 1};
    return cudaLaunchKernel(&kernel, grid, block, (void *[]){&range}, 0, stream);
}
