/* cuGetProcAddress, through which NVIDIA's Python bindings find every other call. */
#include "tests/sim/driver/api.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { NEWEST_SUFFIX = 4, LOCATION_HINTS_VERSION = 12020, CONTEXT_ARGUMENT_VERSION = 13000 };

/* Only these calls have two versions here. The others are there in their newest. */
static int newest_suffix(const char *name, int version) {
    if (strcmp(name, "cuCtxSynchronize") == 0 && version < CONTEXT_ARGUMENT_VERSION)
        return 1;
    const bool is_hint =
        strcmp(name, "cuMemAdvise") == 0 || strcmp(name, "cuMemPrefetchAsync") == 0;
    return is_hint && version < LOCATION_HINTS_VERSION ? 1 : NEWEST_SUFFIX;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status) {
    (void)flags; /* SIM_PTSZ chooses the default stream */
    void *const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!name || !function || !driver)
        return CUDA_ERROR_INVALID_VALUE;
    *function = NULL;
    for (int suffix = newest_suffix(name, version); suffix > 1 && !*function; suffix--) {
        char symbol[128];
        snprintf(symbol, sizeof symbol, "%s_v%d", name, suffix);
        *function = dlsym(driver, symbol);
    }
    if (!*function && strncmp(name, "cu", 2) == 0)
        *function = dlsym(driver, name);
    dlerror();
    if (status)
        *status = *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
