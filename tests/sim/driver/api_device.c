#include "tests/sim/driver/api.h"

#include <stdio.h>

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

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
    SIM_RETURN_ON_ERROR(check_device(device));
    if (sim_number("SIM_NO_DEVICE_RECORDS", 0) == 2)
        return CUDA_ERROR_INVALID_VALUE;
    sim_device_uuid(device, uuid->bytes);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    SIM_RETURN_ON_ERROR(check_device(device));
    *bytes = sim_settings()->gpu_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *can_access, CUdevice device, CUdevice peer) {
    SIM_RETURN_ON_ERROR(check_device(peer));
    *can_access = device != peer && !sim_settings()->lacks_peer_access;
    return check_device(device);
}

static int attribute_value(CUdevice_attribute attribute) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return sim_settings()->capability / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
        return sim_settings()->capability % 10;
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
        return 1;
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
        return !sim_settings()->lacks_concurrent_access;
    case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
        return sim_settings()->can_use_malloc;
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

CUresult cuGetErrorString(CUresult result, const char **text) {
    return cuGetErrorName(result, text);
}
