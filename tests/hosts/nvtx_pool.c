/* A pool that names its pieces with NVTX's memory extension. Piece N moves N units to the GPU. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <nvtx3/nvToolsExtMem.h>
#include <nvtx3/nvToolsExtPayload.h>

enum { UNIT = 64 << 10, POOL_BYTES = 16 * UNIT, HTOD = 1, CAUSE_FAULT = 2 };

#define BATCH(type) .extCompatID = NVTX_EXT_COMPATID_MEM, .structSize = sizeof(type)

static nvtxDomainHandle_t domain;

static void move(const char *address, size_t units) {
    sim_emit(HTOD, address, units * UNIT, CAUSE_FAULT);
    cudaDeviceSynchronize();
}

static void name(uint32_t type, nvtxMemRegionRef_t region, const char *text) {
    const nvtxMemRegionNameDesc_t element = {type, NVTX_MESSAGE_TYPE_ASCII, region,
                                             .name.ascii = text};
    nvtxMemRegionsName(domain, &(nvtxMemRegionsNameBatch_t){BATCH(nvtxMemRegionsNameBatch_t),
                                                            .regionCount = 1,
                                                            .regionElementSize = sizeof element,
                                                            .regionElements = &element});
}

/* Elements may be larger than NVTX's own struct. */
struct padded_range {
    nvtxMemVirtualRangeDesc_t range;
    char padding[24];
};

static void add(nvtxMemHeapHandle_t heap, const struct padded_range *ranges, size_t count,
                nvtxMemRegionHandle_t *handles) {
    nvtxMemRegionsRegister(
        domain, &(nvtxMemRegionsRegisterBatch_t){BATCH(nvtxMemRegionsRegisterBatch_t),
                                                 NVTX_MEM_TYPE_VIRTUAL_ADDRESS, heap, count,
                                                 sizeof *ranges, ranges, handles});
}

static nvtxMemHeapHandle_t make_heap(const char *pool) {
    const nvtxMemVirtualRangeDesc_t whole = {POOL_BYTES, pool};
    return nvtxMemHeapRegister(
        domain, &(nvtxMemHeapDesc_t){
                    BATCH(nvtxMemHeapDesc_t), .usage = NVTX_MEM_HEAP_USAGE_TYPE_SUB_ALLOCATOR,
                    .type = NVTX_MEM_TYPE_VIRTUAL_ADDRESS, .typeSpecificDescSize = sizeof whole,
                    .typeSpecificDesc = &whole, .messageType = NVTX_MESSAGE_TYPE_ASCII,
                    .message.ascii = "pool"});
}

int main(void) {
    char *pool = NULL;
    REQUIRE(cudaMallocManaged((void **)&pool, POOL_BYTES, cudaMemAttachGlobal) == cudaSuccess);
    domain = nvtxDomainCreateA("allocator");
    nvtxPayloadSchemaRegister(domain, &(nvtxPayloadSchemaAttr_t){0}); /* another extension */
    nvtxMemHeapHandle_t heap = make_heap(pool);

    nvtxMemRegionHandle_t handles[2] = {0};
    add(heap, (struct padded_range[]){{.range = {UNIT, pool}}, {.range = {UNIT, pool + UNIT}}}, 2,
        handles);
    name(NVTX_MEM_REGION_REF_TYPE_POINTER, (nvtxMemRegionRef_t){.pointer = pool}, "one");
    name(NVTX_MEM_REGION_REF_TYPE_HANDLE, (nvtxMemRegionRef_t){.handle = handles[1]}, "two");
    const nvtxMemVirtualRangeDesc_t larger = {2 * UNIT, pool + UNIT};
    nvtxMemRegionsResize(domain, &(nvtxMemRegionsResizeBatch_t){BATCH(nvtxMemRegionsResizeBatch_t),
                                                                NVTX_MEM_TYPE_VIRTUAL_ADDRESS, 1,
                                                                sizeof larger, &larger});
    move(pool, 3);

    const nvtxMemRegionRef_t first = {.handle = handles[0]};
    nvtxMemRegionsUnregister(domain, &(nvtxMemRegionsUnregisterBatch_t){
                                         BATCH(nvtxMemRegionsUnregisterBatch_t),
                                         NVTX_MEM_REGION_REF_TYPE_HANDLE, 1, sizeof first, &first});
    nvtxMemHeapReset(domain, heap);
    add(heap, &(struct padded_range){.range = {3 * UNIT, pool}}, 1, NULL);
    name(NVTX_MEM_REGION_REF_TYPE_POINTER, (nvtxMemRegionRef_t){.pointer = pool}, "three");
    move(pool, 3);

    nvtxMemHeapUnregister(domain, heap);
    move(pool, 4);
    cudaFree(pool);
}
