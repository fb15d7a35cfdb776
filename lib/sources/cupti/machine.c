#include "lib/sources/cupti/machine.h"

#include "lib/base/platform.h"
#include "lib/record/meta.h"
#include "lib/sources/cupti/cuda_abi.h"
#include "lib/sources/cupti/defects.h"
#include "lib/sources/cupti/devices.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

enum { UNKNOWN = -1 };

static __typeof__(cuDeviceGetAttribute) *_Atomic get_attribute;
static atomic_bool is_described;

void um_machine_attach(void) {
    void *const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    get_attribute = driver ? dlsym(driver, "cuDeviceGetAttribute") : NULL;
    um_devices_attach(driver);
    dlerror();
}

static int ask(CUdevice_attribute attribute) {
    int value;
    return get_attribute && get_attribute(&value, attribute, 0) == CUDA_SUCCESS ? value : UNKNOWN;
}

bool um_machine_has_gpu(void) {
    return ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) != UNKNOWN;
}

static const char *addressing_by_driver(void) {
    if (ask(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 1)
        return "none";
    return ask(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) == 1 ? "ats"
                                                                                      : "hmm";
}

static void log_driver_managed_memory(void) {
    um_property(UM_PROPERTY_COHERENT_MODE, "driver");
    um_note(UM_NOTE_NOT_RECORDED,
            "The driver manages the GPU's memory here (CDMM), so it is no NUMA node. malloc memory "
            "stays on the host, and only managed memory migrates. To let malloc memory move, ask "
            "for the driver option NVreg_CoherentGPUMemoryMode=numa.");
}

void um_machine_describe(void) {
    if (is_described || !um_machine_has_gpu() || atomic_exchange(&is_described, true))
        return;
    const char *const addressing = addressing_by_driver();
    um_property(UM_PROPERTY_ADDRESSING, addressing);
    if (strcmp(addressing, "ats") == 0 && ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0 &&
        ask((CUdevice_attribute)UM_DEVICE_ATTRIBUTE_NUMA_CONFIG) == 0)
        log_driver_managed_memory();
    um_defects_check_gpu(strcmp(addressing, "none") != 0,
                         10 * ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                             ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
}

void um_machine_finish(void) {
    um_machine_describe();
    const char *const addressing = is_described ? NULL : um_platform_addressing("");
    if (addressing)
        um_property(UM_PROPERTY_ADDRESSING, addressing);
}
