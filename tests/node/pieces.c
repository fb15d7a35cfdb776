/* Kokkos Views and NVTX regions in memory that no allocator hook has seen. */
#include "tests/node/host.h"
#include "tests/sim/sim.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExtMem.h>
#include <sys/mman.h>

struct space {
    char name[64];
};
typedef void view_hook(struct space space, const char *label, const void *data, uint64_t bytes);

static char grid[4 * MIB], small[MIB / 2], arena[3 * MIB];

static void use_region(void) {
    const nvtxMemVirtualRangeDesc_t range = {sizeof arena, TELL("arena", arena, sizeof arena)};
    nvtxMemRegionsRegister(NULL, &(nvtxMemRegionsRegisterBatch_t){
                                     .extCompatID = NVTX_EXT_COMPATID_MEM,
                                     .structSize = sizeof(nvtxMemRegionsRegisterBatch_t),
                                     .regionType = NVTX_MEM_TYPE_VIRTUAL_ADDRESS,
                                     .regionCount = 1,
                                     .regionDescElementSize = sizeof range,
                                     .regionDescElements = &range,
                                 });
    sim_emit(1, arena, MIB, 5);
    nvtxMemRegionsUnregister(NULL, &(nvtxMemRegionsUnregisterBatch_t){
                                       .extCompatID = NVTX_EXT_COMPATID_MEM,
                                       .structSize = sizeof(nvtxMemRegionsUnregisterBatch_t),
                                       .refType = NVTX_MEM_REGION_REF_TYPE_POINTER,
                                       .refCount = 1,
                                       .refElementSize = sizeof(nvtxMemRegionRef_t),
                                       .refElements = &(nvtxMemRegionRef_t){.pointer = arena},
                                   });
}

int main(void) {
    start_cuda();
    use_region();
    void *tool = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    REQUIRE(tool);
    void (*initialize)(int, uint64_t, uint32_t, void *) = dlsym(tool, "kokkosp_init_library");
    view_hook *begin = dlsym(tool, "kokkosp_allocate_data");
    view_hook *end = dlsym(tool, "kokkosp_deallocate_data");
    REQUIRE(initialize && begin && end);
    initialize(0, 20211015, 0, NULL);

    const struct space host = {"Host"};
    begin(host, "grid", TELL("grid", grid, sizeof grid), sizeof grid);
    begin(host, "small", small, sizeof small);
    sim_emit(1, grid + MIB, 2 * MIB, 5);
    end(host, "grid", grid, sizeof grid);

    char *heap = TELL("heap", malloc(2 * MIB + 200), 2 * MIB + 200);
    begin(host, "on-heap", heap + 48, 2 * MIB);
    end(host, "on-heap", heap + 48, 2 * MIB);
    free(heap);

    /* The host cannot reach cudaMalloc's memory. */
    void *device = mmap(NULL, 8 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    begin((struct space){"Cuda"}, "on-device", device, 8 * MIB);
    return 0;
}
