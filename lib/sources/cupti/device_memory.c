#include "lib/sources/cupti/device_memory.h"

#include "lib/base/clock.h"
#include "lib/base/table.h"
#include "lib/sources/cupti/library.h"
#include "lib/stacks/stacks.h"

#include <stdlib.h>

struct block {
    uint64_t key; /* an address, or key_of_handle */
    uint64_t bytes;
    const void *context;
    uint32_t stack, device;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table live = {.entry_size = sizeof(struct block)};

/* Removed from the table at the call's entry, as another thread may get its address before the call
 * returns. */
static _Thread_local struct block being_freed;

static bool track(const struct block *block) {
    pthread_mutex_lock(&lock);
    struct block *const entry = um_table_put(&live, block->key);
    if (entry)
        *entry = *block;
    pthread_mutex_unlock(&lock);
    return entry;
}

static bool take(uint64_t key, struct block *block) {
    pthread_mutex_lock(&lock);
    struct block *const entry = um_table_find(&live, key);
    if (entry) {
        *block = *entry;
        um_table_remove(&live, entry);
    }
    pthread_mutex_unlock(&lock);
    return entry;
}

static void emit(struct um_thread *thread, const struct block *block, bool is_freed) {
    UM_EMIT(thread, um_now(), DEVICE_MEMORY, device_memory, .bytes = block->bytes,
            .stack = block->stack, .device = block->device, .is_freed = is_freed);
}

static void begin(struct um_thread *thread, struct block block) {
    block.stack = um_stack_here(thread);
    if (block.key != 0 && track(&block))
        emit(thread, &block, false);
}

void um_device_memory_begin(const struct um_driver_call *call, uint64_t address, uint64_t bytes,
                            const void *context) {
    uint32_t device = 0;
    if (call->data->context)
        um_cupti.GetDeviceId(call->data->context, &device);
    begin(call->thread, (struct block){address, bytes, context, .device = device});
}

bool um_device_memory_free_entry(uint64_t address) {
    return take(address, &being_freed);
}

void um_device_memory_free_exit(const struct um_driver_call *call) {
    if (um_call_has_succeeded(call))
        emit(call->thread, &being_freed, true);
    else
        track(&being_freed);
}

void um_device_memory_end_context(struct um_thread *thread, const void *context) {
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *const keys =
        um_table_keys_of(&live, offsetof(struct block, context), context, &count);
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++) {
        struct block block;
        if (take(keys[i], &block))
            emit(thread, &block, true);
    }
    free(keys);
}

void um_on_device_allocate(const struct um_driver_call *call) {
    const cuMemAlloc_v2_params *const params = call->params;
    if (um_call_has_succeeded(call) && params->dptr)
        um_device_memory_begin(call, *params->dptr, params->bytesize, call->data->context);
}

void um_on_device_allocate_pitch(const struct um_driver_call *call) {
    const cuMemAllocPitch_v2_params *const params = call->params;
    if (um_call_has_succeeded(call) && params->dptr && params->pPitch)
        um_device_memory_begin(call, *params->dptr, *params->pPitch * params->Height,
                               call->data->context);
}

/* A pool's memory outlives contexts. */
void um_on_device_allocate_async(const struct um_driver_call *call) {
    const cuMemAllocAsync_params *const params = call->params;
    if (um_call_has_succeeded(call) && params->dptr)
        um_device_memory_begin(call, *params->dptr, params->bytesize, NULL);
}

/* Sets the top bit, which no address has, so that handles and addresses can share one table. */
static uint64_t key_of_handle(CUmemGenericAllocationHandle handle) {
    return handle | UINT64_C(1) << 63;
}

void um_on_handle_create(const struct um_driver_call *call) {
    const cuMemCreate_params *const params = call->params;
    if (um_call_has_succeeded(call) && params->prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE)
        begin(call->thread, (struct block){key_of_handle(*params->handle), params->size,
                                           .device = (uint32_t)params->prop->location.id});
}

void um_on_handle_release_entry(const struct um_driver_call *call) {
    const cuMemRelease_params *const params = call->params;
    *call->data->correlationData = um_device_memory_free_entry(key_of_handle(params->handle));
}

void um_on_handle_release_exit(const struct um_driver_call *call) {
    if (*call->data->correlationData)
        um_device_memory_free_exit(call);
}
