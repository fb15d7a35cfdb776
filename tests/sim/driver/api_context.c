#include "tests/sim/driver/api.h"

#include <pthread.h>

enum { MAX_CONTEXTS = 256 };

/* The first are the primary contexts, one for each device. Handles are never reused. */
static struct CUctx_st contexts[MAX_CONTEXTS];
static _Atomic int context_count = SIM_MAX_DEVICES;
static uint32_t last_id;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local CUcontext current;

/* Other threads wait for the callback, as no call can use a context before it exists. */
static void activate(CUcontext context, int device) {
    pthread_mutex_lock(&lock);
    if (!context->is_active) {
        context->device = device;
        context->id = ++last_id;
        sim_reach_stage(SIM_STAGE_HAS_CONTEXT);
        sim_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context, NULL);
        context->is_active = true;
    }
    pthread_mutex_unlock(&lock);
}

static CUresult deactivate(CUcontext context) {
    pthread_mutex_lock(&lock);
    if (context->is_active) {
        sim_synchronise(context->device, SIM_DEFAULT_STREAM);
        sim_notify_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context, NULL);
        sim_free_context(context);
        sim_fixed_free_context(context);
        context->is_active = false;
    }
    pthread_mutex_unlock(&lock);
    return CUDA_SUCCESS;
}

CUcontext sim_context(void) {
    if (current && !current->is_active && current->retains > 0)
        activate(current, current->device);
    return current && current->is_active ? current : NULL;
}

static bool is_device(CUdevice device) {
    return device >= 0 && device < sim_settings()->devices;
}

int sim_processor_at(CUmemLocation location) {
    if ((int)location.type == 6) /* from 13.5 on: a part of the device in the first byte */
        location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, location.id & 0xff};
    if (location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        return is_device(location.id) ? location.id + 1 : SIM_NOWHERE;
    const bool is_host = location.type >= CU_MEM_LOCATION_TYPE_HOST &&
                         location.type <= CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT;
    return is_host ? SIM_CPU : SIM_NOWHERE;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    SIM_ENTER(cuDevicePrimaryCtxRetain, context, device);
    if (!is_device(device))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_DEVICE);
    *context = &contexts[device];
    activate(*context, device);
    contexts[device].retains++;
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    SIM_ENTER(cuDevicePrimaryCtxRelease_v2, device);
    if (!is_device(device))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_DEVICE);
    if (contexts[device].retains == 0)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_CONTEXT);
    if (--contexts[device].retains == 0)
        deactivate(&contexts[device]);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
    SIM_ENTER(cuDevicePrimaryCtxReset_v2, device);
    return sim_call_exit(&call, is_device(device) ? deactivate(&contexts[device])
                                                  : CUDA_ERROR_INVALID_DEVICE);
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *options, unsigned int flags,
                     CUdevice device) {
    SIM_ENTER(cuCtxCreate_v4, context, options, flags, device);
    if (!is_device(device))
        return sim_call_exit(&call, CUDA_ERROR_INVALID_DEVICE);
    const int index = context_count++;
    if (index >= MAX_CONTEXTS)
        return sim_call_exit(&call, CUDA_ERROR_OUT_OF_MEMORY);
    contexts[index].supplanted = current;
    *context = current = &contexts[index];
    activate(current, device);
    return sim_call_exit(&call, CUDA_SUCCESS);
}

CUresult cuCtxDestroy(CUcontext context) {
    SIM_ENTER(cuCtxDestroy_v2, context);
    if (!context || !context->is_active || context < contexts + SIM_MAX_DEVICES)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_CONTEXT);
    if (current == context)
        current = context->supplanted;
    return sim_call_exit(&call, deactivate(context));
}

CUresult cuCtxSetCurrent(CUcontext context) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    *context = current;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    if (!current)
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = current->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    SIM_RETURN_ON_ERROR(sim_check_driver(true));
    struct sim_call call = {.id = SIM_CALLBACK_ID(cuCtxSynchronize), .data.functionName = __func__};
    sim_call_enter(&call, sim_context());
    return sim_call_exit(&call, sim_wait(&call, NULL));
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
    SIM_RETURN_ON_ERROR(sim_check_driver(true));
    const cuCtxSynchronize_v2_params params = {context};
    struct sim_call call = {.id = SIM_CALLBACK_ID(cuCtxSynchronize_v2),
                            .data = {.functionName = __func__, .functionParams = &params}};
    sim_call_enter(&call, sim_context());
    const struct CUctx_st *const awaited = context ? context : call.data.context;
    if (!awaited || !awaited->is_active)
        return sim_call_exit(&call, CUDA_ERROR_INVALID_CONTEXT);
    sim_synchronise(awaited->device, SIM_DEFAULT_STREAM);
    return sim_call_exit(&call, CUDA_SUCCESS);
}
