#include "lib/sources/cupti/devices.h"

#include "lib/base/clock.h"
#include "lib/base/hex.h"
#include "lib/record/meta.h"
#include "lib/record/recording.h"
#include "lib/sources/cupti/library.h"

#include <dlfcn.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(F) F(cuDeviceGetCount) F(cuDeviceGet) F(cuDeviceGetName) \
    F(cuDeviceGetUuid_v2) F(cuDeviceTotalMem_v2) F(cuDeviceGetAttribute)
/* clang-format on */

#define DECLARE_FUNCTION(name) __typeof__(name) *(name);
static struct { DRIVER_FUNCTIONS(DECLARE_FUNCTION) } driver;

static atomic_bool has_driver, has_asked;
static _Atomic uint64_t logged; /* a bit for each of the first 64 */

static uint64_t bit_of(uint32_t ordinal) {
    return ordinal < 64 ? UINT64_C(1) << ordinal : 0;
}

void um_devices_attach(void *library) {
    bool is_bound = library != NULL;
#define BIND(name) is_bound = is_bound && (driver.name = dlsym(library, #name));
    DRIVER_FUNCTIONS(BIND)
    has_driver = is_bound;
}

static void log_device(struct um_device device, const char *name, const CUuuid *uuid) {
    char hex[2 * sizeof *uuid + 1];
    um_hex(uuid->bytes, sizeof *uuid, hex);
    device.name = um_text_of(name);
    device.uuid = um_text_of(hex);
    struct um_event event = {.time = um_now(), .type = UM_EVENT_DEVICE, .device = device};
    um_listener.observe(&event);
    um_meta(&event);
    logged |= bit_of(device.device);
}

void um_devices_take_record(const struct um_device_record *record) {
    const CUpti_ActivityDevice4 *const r = &record->base;
    const bool has_node = um_cupti.version >= UM_CUPTI_WITH_NUMA && record->isNumaNode;
    if (r->isCudaVisible)
        log_device((struct um_device){.device = r->id,
                                      .memory_bytes = r->globalMemorySize,
                                      .numa_node = has_node ? (int32_t)record->numaId : -1},
                   r->name, r->isMigEnabled ? &r->migUuid : &r->uuid);
}

/* Drivers before CUDA 12.2 do not know these attributes. */
static int32_t numa_node_of(CUdevice device) {
    int is_node = 0, node = -1;
    const CUdevice_attribute config = (CUdevice_attribute)UM_DEVICE_ATTRIBUTE_NUMA_CONFIG;
    const CUdevice_attribute id = (CUdevice_attribute)UM_DEVICE_ATTRIBUTE_NUMA_ID;
    return driver.cuDeviceGetAttribute(&is_node, config, device) == CUDA_SUCCESS && is_node &&
                   driver.cuDeviceGetAttribute(&node, id, device) == CUDA_SUCCESS
               ? node
               : -1;
}

/* This version of the UUID is the MIG instance's, where there is one. */
static void ask_driver(int ordinal) {
    CUdevice device;
    char name[256] = "";
    CUuuid uuid;
    size_t bytes;
    if (driver.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS &&
        driver.cuDeviceGetName(name, sizeof name - 1, device) == CUDA_SUCCESS &&
        driver.cuDeviceGetUuid_v2(&uuid, device) == CUDA_SUCCESS &&
        driver.cuDeviceTotalMem_v2(&bytes, device) == CUDA_SUCCESS) {
        log_device((struct um_device){.device = (uint32_t)ordinal,
                                      .memory_bytes = bytes,
                                      .numa_node = numa_node_of(device)},
                   name, &uuid);
        um_property(UM_PROPERTY_DEVICES_FROM, "driver");
    }
}

/* Without concurrent managed access, as on Windows and most Tegras, prefetch and advice calls
 * fail. */
static bool lacks_concurrent_access(int ordinal) {
    CUdevice device;
    int has_it = 1;
    return driver.cuDeviceGet(&device, ordinal) == CUDA_SUCCESS &&
           driver.cuDeviceGetAttribute(&has_it, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS,
                                       device) == CUDA_SUCCESS &&
           !has_it;
}

void um_devices_log_the_rest(void) {
    int count = 0;
    if (!has_driver || has_asked || driver.cuDeviceGetCount(&count) != CUDA_SUCCESS)
        return;
    has_asked = true;
    bool do_all_lack_it = count > 0;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        do_all_lack_it &= lacks_concurrent_access(ordinal);
        if (!(logged & bit_of((uint32_t)ordinal)))
            ask_driver(ordinal);
    }
    if (do_all_lack_it)
        um_property(UM_PROPERTY_NO_CONCURRENT_ACCESS, "1");
}
