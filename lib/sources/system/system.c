#include "lib/sources/system/system.h"

#include "lib/base/platform.h"
#include "lib/record/facts.h"
#include "lib/session/session.h"
#include "lib/sources/faults/faults.h"
#include "lib/sources/system/blocks.h"
#include "lib/sources/system/residency.h"

#include <cuda.h>
#include <dlfcn.h>

static bool samples_residency;
static atomic_bool is_watching;
static atomic_bool knows_addressing;

static void log_property(const char *key, const char *value, void *context) {
    (void)context;
    um_property(key, value);
}

void um_node_start(void) {
    um_platform_properties("", log_property, NULL);
    samples_residency = um_system_memory_start();
    is_watching = samples_residency || um_options.fault_stacks;
    if (um_options.fault_stacks)
        um_fault_stacks_begin_log();
    if (samples_residency)
        um_residency_start();
}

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

void um_node_tick(void) {
    if (!knows_addressing)
        log_addressing(addressing_by_driver());
}

void um_node_finish(void) {
    um_node_tick();
    if (!knows_addressing)
        log_addressing(um_platform_addressing(""));
    if (samples_residency)
        um_residency_finish();
    um_fault_stacks_finish();
}

void um_node_forget(void) {
    samples_residency = false;
    is_watching = false;
    knows_addressing = false;
}

static void observe_device(struct um_device *device) {
    if (device->numa_node < 0)
        device->numa_node = um_platform_gpu_node("", device->uuid);
    um_residency_add_gpu_node(device->numa_node);
}

static void observe_allocation(const struct um_allocate *made) {
    um_system_memory_evict(made->address, made->bytes);
    um_watch(&(struct um_watched){made->address, made->bytes, made->serial, UM_SOURCE_CUDA}, NULL);
}

void um_node_observe(struct um_event *event) {
    if (event->type == UM_EVENT_DEVICE)
        observe_device(&event->device);
    if (!is_watching)
        return;
    switch (event->type) {
    case UM_EVENT_ALLOCATE:
        observe_allocation(&event->allocate);
        break;
    case UM_EVENT_FREE:
        um_unwatch(event->free.address, event->free.serial);
        break;
    case UM_EVENT_PIECE:
        um_system_piece_begin(&event->piece, event->time);
        break;
    case UM_EVENT_PIECE_END:
        um_system_piece_end(&event->piece_end);
        break;
    default:
        break;
    }
}
