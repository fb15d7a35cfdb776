#include "lib/sources/nvtx/memory.h"

#include "lib/base/clock.h"
#include "lib/base/table.h"
#include "lib/sources/nvtx/core.h"
#include "lib/sources/nvtx/extension_abi.h"
#include "lib/stacks/stacks.h"

#include <stdlib.h>

/* Only regions of registered heaps are kept, to be ended when their heap is reset. The process-wide
 * heap never is. */
struct region {
    uint64_t address;
    const void *heap;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct um_table regions = {.entry_size = sizeof(struct region)};
static atomic_uintptr_t last_heap;

static const void *element_at(const void *elements, size_t size, size_t index) {
    return (const char *)elements + index * size;
}

/* A NULL heap forgets the region. */
static void set_heap(uint64_t address, const void *heap) {
    pthread_mutex_lock(&lock);
    struct region *const region =
        heap ? um_table_put(&regions, address) : um_table_find(&regions, address);
    if (region && heap)
        region->heap = heap;
    else if (region)
        um_table_remove(&regions, region);
    pthread_mutex_unlock(&lock);
}

static void end_region(struct um_thread *thread, uint64_t address) {
    set_heap(address, NULL);
    UM_EMIT_MEMORY(thread, um_now(), PIECE_END, piece_end, .thread = thread->id, .address = address,
                   .source = UM_PIECE_NVTX);
}

static void name_address(struct um_thread *thread, const void *address, uint32_t type,
                         nvtxMessageValue_t message) {
    const uint32_t name = um_nvtx_message_id((int32_t)type, message);
    if (name)
        UM_EMIT(thread, um_now(), NAME, name, .thread = thread->id, .address = (uint64_t)address,
                .name = name);
}

static const void *register_heap(nvtxDomainHandle_t domain, const struct um_nvtx_heap *heap) {
    (void)domain;
    const bool has_range = heap && heap->structSize >= sizeof *heap &&
                           heap->type == UM_NVTX_VIRTUAL_ADDRESS && heap->typeSpecificDesc;
    struct um_thread *const thread = has_range ? um_enter() : NULL;
    if (thread) {
        name_address(thread, heap->typeSpecificDesc->ptr, heap->messageType, heap->message);
        um_leave(thread);
    }
    return (const void *)++last_heap;
}

static void empty_heap(nvtxDomainHandle_t domain, const void *heap) {
    (void)domain;
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    pthread_mutex_lock(&lock);
    size_t count = 0;
    uint64_t *const addresses =
        um_table_keys_of(&regions, offsetof(struct region, heap), heap, &count);
    pthread_mutex_unlock(&lock);
    while (count > 0)
        end_region(thread, addresses[--count]);
    free(addresses);
    um_leave(thread);
}

static void begin_region(struct um_thread *thread, const void *address, size_t bytes,
                         uint32_t stack) {
    UM_EMIT_MEMORY(thread, um_now(), PIECE, piece, .thread = thread->id,
                   .address = (uint64_t)address, .bytes = bytes, .stack = stack,
                   .source = UM_PIECE_NVTX);
}

static void register_regions(nvtxDomainHandle_t domain,
                             const struct um_nvtx_register_batch *batch) {
    (void)domain;
    if (!batch || batch->regionType != UM_NVTX_VIRTUAL_ADDRESS || !batch->regionDescElements)
        return;
    struct um_thread *const thread = um_enter();
    const uint32_t stack = thread ? um_stack_here(thread) : 0;
    for (size_t i = 0; i < batch->regionCount; i++) {
        const struct um_nvtx_range *const range =
            element_at(batch->regionDescElements, batch->regionDescElementSize, i);
        if (batch->regionHandleElementsOut)
            batch->regionHandleElementsOut[i] = range->ptr;
        if (!thread)
            continue;
        set_heap((uint64_t)range->ptr, batch->heap);
        begin_region(thread, range->ptr, range->size, stack);
    }
    if (thread)
        um_leave(thread);
}

static void for_each(const struct um_nvtx_batch *batch,
                     void (*take)(struct um_thread *thread, const void *element)) {
    struct um_thread *const thread = batch && batch->elements ? um_enter() : NULL;
    if (!thread)
        return;
    for (size_t i = 0; i < batch->count; i++)
        take(thread, element_at(batch->elements, batch->element_size, i));
    um_leave(thread);
}

static void resize_one(struct um_thread *thread, const void *element) {
    const struct um_nvtx_range *const range = element;
    UM_EMIT_MEMORY(thread, um_now(), PIECE_RESIZE, piece_resize, .thread = thread->id,
                   .address = (uint64_t)range->ptr, .bytes = range->size, .source = UM_PIECE_NVTX);
}

static void unregister_one(struct um_thread *thread, const void *element) {
    end_region(thread, (uint64_t) * (const void *const *)element);
}

static void name_one(struct um_thread *thread, const void *element) {
    const struct um_nvtx_region_name *const name = element;
    name_address(thread, name->region, name->nameType, name->name);
}

static void resize_regions(nvtxDomainHandle_t domain, const struct um_nvtx_batch *batch) {
    (void)domain;
    if (batch && batch->type == UM_NVTX_VIRTUAL_ADDRESS)
        for_each(batch, resize_one);
}

static void unregister_regions(nvtxDomainHandle_t domain, const struct um_nvtx_batch *batch) {
    (void)domain;
    for_each(batch, unregister_one);
}

static void name_regions(nvtxDomainHandle_t domain, const struct um_nvtx_batch *batch) {
    (void)domain;
    for_each(batch, name_one);
}

void um_nvtx_name_range(const void *address, size_t bytes, const char *name) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    begin_region(thread, address, bytes, um_stack_here(thread));
    name_address(thread, address, NVTX_MESSAGE_TYPE_ASCII, (nvtxMessageValue_t){.ascii = name});
    um_leave(thread);
}

void um_nvtx_end_range(const void *address) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return;
    end_region(thread, (uint64_t)address);
    um_leave(thread);
}

void um_nvtx_memory_install(intptr_t *slots) {
    slots[UM_NVTX_HEAP_REGISTER] = (intptr_t)register_heap;
    slots[UM_NVTX_HEAP_UNREGISTER] = (intptr_t)empty_heap;
    slots[UM_NVTX_HEAP_RESET] = (intptr_t)empty_heap;
    slots[UM_NVTX_REGIONS_REGISTER] = (intptr_t)register_regions;
    slots[UM_NVTX_REGIONS_RESIZE] = (intptr_t)resize_regions;
    slots[UM_NVTX_REGIONS_UNREGISTER] = (intptr_t)unregister_regions;
    slots[UM_NVTX_REGIONS_NAME] = (intptr_t)name_regions;
}

void um_nvtx_memory_forget(void) {
    pthread_mutex_init(&lock, NULL);
    UM_ABANDON(regions);
    regions = (struct um_table){.entry_size = regions.entry_size};
}
