#include "lib/check/driver_probe.h"

#include "lib/config/options.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(F) F(cuInit) F(cuGetErrorName) F(cuDriverGetVersion) F(cuDeviceGetCount) \
    F(cuDeviceGet) F(cuDeviceGetName) F(cuDeviceGetAttribute) F(cuDevicePrimaryCtxRetain)         \
    F(cuCtxSetCurrent) F(cuCtxSynchronize) F(cuMemAllocManaged) F(cuMemFree_v2) F(cuMemsetD8_v2)
/* clang-format on */

#define DECLARE_FUNCTION(name) __typeof__(name) *(name);
static struct {
    DRIVER_FUNCTIONS(DECLARE_FUNCTION)
    /* The first cuMemPrefetchAsync, which every driver has. Newer headers give that name to a later
     * version. */
    CUresult (*prefetch)(CUdeviceptr data, size_t bytes, CUdevice destination, CUstream stream);
} driver;

static bool load_driver(struct um_driver_probe *probe) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool is_loaded = library && (driver.prefetch = dlsym(library, "cuMemPrefetchAsync"));
#define LOAD_FUNCTION(name) is_loaded = is_loaded && (driver.name = dlsym(library, #name));
    DRIVER_FUNCTIONS(LOAD_FUNCTION)
    if (!is_loaded)
        snprintf(probe->failure, sizeof probe->failure, "%s", dlerror());
    return is_loaded;
}

static bool succeeded(struct um_driver_probe *probe, const char *call, CUresult result) {
    if (result == CUDA_SUCCESS)
        return true;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    probe->result = result;
    snprintf(probe->failure, sizeof probe->failure, "%s gave %s (%d)", call,
             name ? name : "an error", result);
    return false;
}

#define CALL(function, ...) succeeded(probe, #function, driver.function(__VA_ARGS__))
#define ASK(field, name) CALL(cuDeviceGetAttribute, &probe->field, CU_DEVICE_ATTRIBUTE_##name, gpu)

static bool open_gpu(struct um_driver_probe *probe, CUdevice *gpu) {
    return load_driver(probe) && CALL(cuInit, 0) && CALL(cuDeviceGet, gpu, 0);
}

void um_probe_driver(void *state) {
    struct um_driver_probe *probe = state;
    unsetenv("CUDA_INJECTION64_PATH");
    CUdevice gpu;
    (void)(open_gpu(probe, &gpu) && CALL(cuDriverGetVersion, &probe->cuda_version) &&
           CALL(cuDeviceGetCount, &probe->gpu_count) &&
           CALL(cuDeviceGetName, probe->gpu_name, sizeof probe->gpu_name, gpu) &&
           ASK(has_managed_memory, MANAGED_MEMORY) && ASK(has_paging, CONCURRENT_MANAGED_ACCESS) &&
           ASK(reaches_system_memory, PAGEABLE_MEMORY_ACCESS) &&
           ASK(uses_host_tables, PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES));
}

static bool synchronize(struct um_driver_probe *probe) {
    return succeeded(probe, "cuCtxSynchronize", driver.cuCtxSynchronize());
}

static bool allocate_on_host(struct um_driver_probe *probe, CUdeviceptr *data, size_t bytes) {
    if (!CALL(cuMemAllocManaged, data, bytes, CU_MEM_ATTACH_GLOBAL))
        return false;
    memset((void *)(uintptr_t)*data, 1, bytes);
    return true;
}

static bool move_by_prefetch(struct um_driver_probe *probe, CUdevice gpu, CUdeviceptr *data) {
    return allocate_on_host(probe, data, UM_PREFETCHED_BYTES) &&
           CALL(prefetch, *data, UM_PREFETCHED_BYTES, gpu, NULL) && synchronize(probe) &&
           CALL(prefetch, *data, UM_PREFETCHED_BYTES, CU_DEVICE_CPU, NULL) && synchronize(probe);
}

static bool move_by_faults(struct um_driver_probe *probe, CUdeviceptr *data) {
    return allocate_on_host(probe, data, UM_FAULTED_BYTES) &&
           CALL(cuMemsetD8_v2, *data, 2, UM_FAULTED_BYTES) && synchronize(probe);
}

/* Of the user's options, only those about CUPTI apply to the probe. */
static void set_environment(const struct um_driver_probe *probe) {
#define CLEAR_OPTION(kind, field, option, variable, ...)                      \
    if (strcmp(option, "cupti") != 0 && strcmp(option, "late-counters") != 0) \
        unsetenv(variable);
    UM_OPTIONS(CLEAR_OPTION)
    setenv("UMPROF_OUTPUT", probe->folder, 1);
    if (probe->cupti)
        setenv("UMPROF_CUPTI", probe->cupti, 1);
    if (probe->is_late)
        setenv("UMPROF_LATE_COUNTERS", "1", 1);
    setenv("UMPROF_QUIET", "1", 1);
    setenv("CUDA_INJECTION64_PATH", probe->library, 1);
}

void um_probe_traffic(void *state) {
    struct um_driver_probe *probe = state;
    set_environment(probe);
    CUdevice gpu;
    CUcontext context;
    CUdeviceptr prefetched, faulted;
    (void)(open_gpu(probe, &gpu) && CALL(cuDeviceGetCount, &probe->gpu_count) &&
           CALL(cuDevicePrimaryCtxRetain, &context, gpu) && CALL(cuCtxSetCurrent, context) &&
           move_by_prefetch(probe, gpu, &prefetched) && move_by_faults(probe, &faulted) &&
           CALL(cuMemFree_v2, prefetched) && CALL(cuMemFree_v2, faulted));
}
