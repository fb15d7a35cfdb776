#include "tests/sim/runtime/runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local cudaError_t last_error;

void *libcudart_static_lookup(void *_Atomic *cache, const char *name) {
    static void *_Atomic driver;
    if (!driver)
        driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (driver && !*cache)
        *cache = dlsym(driver, name);
    if (!*cache) {
        fprintf(stderr, "simulated GPU: %s: %s\n", name, dlerror());
        abort();
    }
    return *cache;
}

/* The two APIs number their errors alike. */
cudaError_t libcudart_static_finish(CUresult result) {
    if (result != CUDA_SUCCESS)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaSetDevice(int device) {
    CUcontext context = NULL;
    CUresult result = DRIVER(cuInit)(0);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuDevicePrimaryCtxRetain)(&context, device);
    if (result == CUDA_SUCCESS)
        result = DRIVER(cuCtxSetCurrent)(context);
    return libcudart_static_finish(result);
}

cudaError_t libcudart_static_start(void) {
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent)(&context);
    return context ? cudaSuccess : cudaSetDevice(0);
}

bool libcudart_static_is_cuda_12(void) {
    int version = 0;
    DRIVER(cuDriverGetVersion)(&version);
    return version < 13000;
}

cudaError_t cudaGetLastError(void) {
    const cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error) {
    return cudaGetErrorString(error);
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *name = NULL;
    DRIVER(cuGetErrorName)((CUresult)error, &name);
    return name ? name : "unknown error";
}

cudaError_t cudaDriverGetVersion(int *version) {
    return libcudart_static_finish(DRIVER(cuDriverGetVersion)(version));
}

cudaError_t cudaGetDeviceCount(int *count) {
    const CUresult result = DRIVER(cuInit)(0);
    return libcudart_static_finish(result ? result : DRIVER(cuDeviceGetCount)(count));
}

cudaError_t cudaGetDevice(int *device) {
    FORWARD(cuCtxGetDevice, device);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    FORWARD(cuDeviceGetAttribute, value, (CUdevice_attribute)attribute, device);
}

cudaError_t cudaDeviceSynchronize(void) {
    /* Skips the usual start-up calls where it can, as this is allowed inside a callback. */
    if (DRIVER(cuCtxSynchronize)() == CUDA_SUCCESS)
        return cudaSuccess;
    return libcudart_static_start();
}

cudaError_t cudaDeviceReset(void) {
    int device = 0;
    cudaGetDevice(&device);
    FORWARD(cuDevicePrimaryCtxReset, device);
}

cudaError_t cudaProfilerStart(void) {
    FORWARD(cuProfilerStart, );
}

cudaError_t cudaProfilerStop(void) {
    FORWARD(cuProfilerStop, );
}

void *sim_managed_variable(const char *name, size_t bytes) {
    return libcudart_static_start() ? NULL : DRIVER(sim_managed_variable)(name, bytes);
}

void sim_emit(uint32_t counter_kind, const void *address, uint64_t value, uint32_t flags) {
    DRIVER(sim_emit)(counter_kind, address, value, flags);
}

void sim_pump(const void *address, size_t bytes, uint64_t count) {
    DRIVER(sim_pump)(address, bytes, count);
}

void sim_ledger_name(const void *address, const char *name) {
    DRIVER(sim_ledger_name)(address, name);
}

void sim_ledger_push(const char *region) {
    DRIVER(sim_ledger_push)(region);
}

void sim_ledger_pop(void) {
    DRIVER(sim_ledger_pop)();
}

void sim_ledger_label(const char *kernel) {
    DRIVER(sim_ledger_label)(kernel);
}
