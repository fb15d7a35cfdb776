#include "lib/sources/system/system.h"

#include "lib/base/platform.h"
#include "lib/config/active_options.h"
#include "lib/record/meta.h"
#include "lib/record/watched.h"
#include "lib/sources/system/blocks.h"
#include "lib/sources/system/residency.h"

#include <stdatomic.h>

static atomic_bool is_watching;

static void log_property(const char *key, const char *value, void *context) {
    (void)context;
    um_property(key, value);
}

static void start(void) {
    um_platform_properties("", log_property, NULL);
    /* The fault sampler keeps only faults in watched memory, so managed memory is watched for it.
     */
    is_watching = um_blocks_are_tracked() || um_options_want_fault_stacks(&um_options);
    if (um_blocks_are_tracked())
        um_blocks_start();
}

static void start_threads(void) {
    if (um_blocks_are_tracked())
        um_residency_start();
}

static void forget(void) {
    is_watching = false;
    um_residency_forget();
}

static void observe_device(struct um_device *device) {
    if (device->numa_node < 0)
        device->numa_node = um_platform_gpu_node("", device->uuid);
    um_residency_add_gpu_node(device->numa_node);
}

static void observe_allocation(const struct um_allocate *made) {
    um_blocks_evict(made->address, made->bytes);
    um_watch(&(struct um_watched){made->address, made->bytes, made->serial, UM_WATCH_KIND_CUDA},
             NULL);
}

static void observe(struct um_event *event) {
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
        um_blocks_piece_begin(&event->piece, event->time);
        break;
    case UM_EVENT_PIECE_END:
        um_blocks_piece_end(&event->piece_end);
        break;
    default:
        break;
    }
}

const struct um_source um_system_source = {.start = start,
                                           .start_threads = start_threads,
                                           .observe = observe,
                                           .finish = um_residency_finish,
                                           .forget = forget};
