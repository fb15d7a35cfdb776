#include "tests/sim/driver/api.h"
#include "tests/sim/driver/ledger.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_forked;

static void on_fork(void) {
    is_forked = true;
}

/* Registered before the tool's own exit handler, so it runs after it. */
static void on_exit_of_process(void) {
    if (is_forked)
        return;
    sim_reach_stage(SIM_STAGE_EXITED);
    sim_lock_model();
    sim_ledger_write();
    sim_unlock_model();
}

static void inject(const char *path) {
    void *library = path && *path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (!start)
        return;
    sim_set_tool_code(SIM_IN_OTHER_CALLBACK);
    start();
    sim_set_tool_code(SIM_OUTSIDE_TOOL);
}

static void initialise(void) {
    pthread_atfork(NULL, NULL, on_fork);
    atexit(on_exit_of_process);
    sim_reach_stage(SIM_STAGE_INJECTING);
    inject(getenv("CUDA_INJECTION64_PATH"));
    if (sim_settings()->devices == 0) /* the real driver, too, injects first */
        return;
    sim_reach_stage(SIM_STAGE_INITIALISED);
    sim_notify_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL, NULL);
}

CUresult sim_check_driver(bool is_synchronisation) {
    return is_forked ? CUDA_ERROR_NOT_INITIALIZED : sim_check_call(is_synchronisation);
}

CUresult cuInit(unsigned int flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sim_check_call(false);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, initialise);
    return sim_settings()->devices == 0 ? CUDA_ERROR_NO_DEVICE : sim_check_driver(false);
}

CUresult cuDriverGetVersion(int *version) {
    sim_check_call(false);
    *version = sim_settings()->release->driver_version;
    return CUDA_SUCCESS;
}

static CUresult check_device(CUdevice device) {
    SIM_RETURN_ON_ERROR(sim_check_driver(false));
    return device >= 0 && device < sim_settings()->devices ? CUDA_SUCCESS
                                                           : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count) {
    SIM_RETURN_ON_ERROR(check_device(0));
    *count = sim_settings()->devices;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    SIM_RETURN_ON_ERROR(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    SIM_RETURN_ON_ERROR(check_device(device));
    snprintf(name, (size_t)length, "%s", sim_settings()->device_name);
    return CUDA_SUCCESS;
}

static int attribute_value(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return sim_settings()->capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return sim_settings()->capability % 10;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        return 1;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        return sim_settings()->is_coherent || sim_number("SIM_HMM", 0);
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES:
    case CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST:
        return sim_settings()->is_coherent;
    case CU_DEVICE_ATTRIBUTE_NUMA_CONFIG:
        return sim_settings()->numa_node >= 0;
    case CU_DEVICE_ATTRIBUTE_NUMA_ID:
        return sim_settings()->numa_node;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    SIM_RETURN_ON_ERROR(check_device(device));
    *value = attribute_value(attribute);
    return CUDA_SUCCESS;
}

#define NAME_CASE(result) \
    case result:          \
        *name = #result;  \
        return CUDA_SUCCESS

CUresult cuGetErrorName(CUresult result, const char **name) {
    switch (result) {
        NAME_CASE(CUDA_SUCCESS);
        NAME_CASE(CUDA_ERROR_INVALID_VALUE);
        NAME_CASE(CUDA_ERROR_OUT_OF_MEMORY);
        NAME_CASE(CUDA_ERROR_NOT_INITIALIZED);
        NAME_CASE(CUDA_ERROR_NO_DEVICE);
        NAME_CASE(CUDA_ERROR_INVALID_DEVICE);
        NAME_CASE(CUDA_ERROR_INVALID_CONTEXT);
        NAME_CASE(CUDA_ERROR_ILLEGAL_STATE);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}
