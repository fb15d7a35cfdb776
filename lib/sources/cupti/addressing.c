#include "lib/sources/cupti/addressing.h"

#include "lib/base/platform.h"
#include "lib/record/facts.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdatomic.h>

static atomic_bool knows_addressing;

static const char *addressing_by_driver(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    __typeof__(cuDeviceGetAttribute) *ask = driver ? dlsym(driver, "cuDeviceGetAttribute") : NULL;
    dlerror();
    int reaches_system_memory, uses_host_tables;
    if (!ask || ask(&reaches_system_memory, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0) ||
        ask(&uses_host_tables, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 0))
        return NULL;
    if (!reaches_system_memory)
        return "none";
    return uses_host_tables ? "ats" : "hmm";
}

static void log_addressing(const char *addressing) {
    if (addressing && !atomic_exchange(&knows_addressing, true))
        um_property(UM_PROPERTY_ADDRESSING, addressing);
}

void um_addressing_tick(void) {
    if (!knows_addressing)
        log_addressing(addressing_by_driver());
}

void um_addressing_finish(void) {
    um_addressing_tick();
    if (!knows_addressing)
        log_addressing(um_platform_addressing(""));
}
