#include "tests/sim/driver/api.h"
#include "tests/sim/sim.h"

#define ENTER_LAUNCH(name, function, ...)                                                          \
    SIM_ENTER_AS(                                                                                  \
        SIM_PICK_ID(CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz), #name, \
        name##_params, name_of(function), __VA_ARGS__)

static const char *name_of(CUfunction function) {
    return function ? ((const struct sim_kernel *)function)->name : NULL;
}

static CUresult launch(const struct sim_call *call, CUfunction function, void **arguments,
                       const CUlaunchConfig *config) {
    const struct sim_kernel *kernel = (const struct sim_kernel *)function;
    const size_t threads = (size_t)config->gridDimX * config->gridDimY * config->gridDimZ *
                           config->blockDimX * config->blockDimY * config->blockDimZ;
    if (!kernel || threads == 0)
        return CUDA_ERROR_INVALID_VALUE;
    const struct sim_work work = {
        .record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                   .name = kernel->name,
                   .value = (uint64_t)config->gridDimX * config->gridDimY * config->gridDimZ},
        .body = kernel->body,
        .threads = threads,
        .argument_bytes = kernel->argument_bytes,
        .argument = kernel->argument_bytes ? arguments[0] : NULL,
    };
    return sim_submit(call, config->hStream, work);
}

#define SHAPE grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream
#define SHAPE_PARAMETERS                                                                 \
    unsigned int grid_x, unsigned int grid_y, unsigned int grid_z, unsigned int block_x, \
        unsigned int block_y, unsigned int block_z, unsigned int shared_bytes, CUstream stream

CUresult cuLaunchKernel(CUfunction function, SHAPE_PARAMETERS, void **arguments, void **extra) {
    ENTER_LAUNCH(cuLaunchKernel, function, function, SHAPE, arguments, extra);
    return sim_call_exit(&call,
                         launch(&call, function, arguments, &(CUlaunchConfig){SHAPE, NULL, 0}));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, SHAPE_PARAMETERS, void **arguments) {
    ENTER_LAUNCH(cuLaunchCooperativeKernel, function, function, SHAPE, arguments);
    return sim_call_exit(&call,
                         launch(&call, function, arguments, &(CUlaunchConfig){SHAPE, NULL, 0}));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    ENTER_LAUNCH(cuLaunchKernelEx, function, config, function, arguments, extra);
    return sim_call_exit(&call, launch(&call, function, arguments, config));
}

static bool has_a_gpu_for_each(const CUDA_LAUNCH_PARAMS *parts, unsigned int count) {
    unsigned int taken = 0;
    for (unsigned int i = 0; i < count; i++) {
        const int device = sim_device_of(parts[i].hStream);
        if (device < 0 || taken & 1u << device)
            return false;
        taken |= 1u << device;
    }
    return taken != 0;
}

CUresult cuLaunchCooperativeKernelMultiDevice(CUDA_LAUNCH_PARAMS *parts, unsigned int count,
                                              unsigned int flags) {
    SIM_ENTER(cuLaunchCooperativeKernelMultiDevice, parts, count, flags);
    if (!parts || !has_a_gpu_for_each(parts, count))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_VALUE);
    CUresult result = CUDA_SUCCESS;
    for (const CUDA_LAUNCH_PARAMS *part = parts; part < parts + count && !result; part++) {
        const CUlaunchConfig config = {part->gridDimX,          part->gridDimY,  part->gridDimZ,
                                       part->blockDimX,         part->blockDimY, part->blockDimZ,
                                       .hStream = part->hStream};
        result = launch(&call, part->function, part->kernelParams, &config);
    }
    return sim_call_exit(&call, result);
}
