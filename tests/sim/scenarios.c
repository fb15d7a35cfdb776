/* Small programs that test the simulated driver. `scenarios NAME` prints one line of numbers. */
#include "tests/sim/sim.h"

#include <cuda.h>
#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCENARIO(name) \
    { #name, name }

enum { BYTES = 2 << 20 };
static const struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
static const dim3 one = {1, 1, 1};

static void ok(cudaError_t result) {
    if (result != cudaSuccess)
        errx(1, "a call failed with %d", result);
}

static char *managed(void) {
    void *data = NULL;
    ok(cudaMallocManaged(&data, BYTES, cudaMemAttachGlobal));
    return data;
}

/* Prints the modelled time since the last call. */
static void print_cost(void) {
    static uint64_t before;
    ok(cudaDeviceSynchronize());
    printf("%" PRIu64 " ", sim_modelled_time() - before);
    before = sim_modelled_time();
}

static void use(void *argument, size_t threads) {
    (void)threads;
    sim_use(*(char **)argument, BYTES);
}

static void print_cost_of_using(void *data) {
    static const struct sim_kernel kernel = {"use", use, sizeof data};
    ok(cudaLaunchKernel(&kernel, one, one, (void *[]){&data}, 0, NULL));
    print_cost();
}

static void costs(void) {
    static char pageable[BYTES];
    char *const data = managed();
    void *device = NULL, *pinned = NULL;
    ok(cudaMalloc(&device, BYTES));
    ok(cudaMallocHost(&pinned, BYTES));
    ok(cudaMemPrefetchAsync(data, BYTES, gpu, 0, NULL));
    print_cost();
    ok(cudaMemcpy(device, pageable, BYTES, cudaMemcpyDefault));
    print_cost();
    print_cost_of_using(data);
    print_cost_of_using(device);
    print_cost_of_using(pinned);
    print_cost_of_using(pageable);
}

static void reset(void) {
    struct cudaMemLocation location = gpu;
    cudaMemPool_t pool = NULL;
    void *device = NULL, *pooled_device = NULL, *pooled_managed = NULL, *const data = managed();
    ok(cudaMalloc(&device, BYTES));
    ok(cudaMallocAsync(&pooled_device, BYTES, NULL));
    ok(cudaMemGetDefaultMemPool(&pool, &location, cudaMemAllocationTypeManaged));
    ok(cudaMallocFromPoolAsync(&pooled_managed, BYTES, pool, NULL));
    ok(cudaDeviceReset());
    void *const all[] = {data, device, pooled_device, pooled_managed};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        printf("%d ", cudaFree(all[i]) == cudaSuccess);
}

static atomic_bool has_run;

static void mark(void *argument, size_t threads) {
    (void)argument, (void)threads;
    has_run = true;
}

/* Needs the virtual clock, on which no work starts by itself. */
static void other_device(void) {
    static const struct sim_kernel kernel = {"mark", mark, 0};
    ok(cudaLaunchKernel(&kernel, one, one, NULL, 0, NULL));
    ok(cudaSetDevice(1));
    ok(cudaSimTouch(managed(), 1, NULL));
    ok(cudaDeviceSynchronize());
    printf("%d ", !has_run);
    ok(cudaSetDevice(0));
    ok(cudaDeviceSynchronize());
    printf("%d", has_run);
}

static void preferred_and_mapped(void) {
    char *const data = managed();
    memset(data, 1, BYTES);
    ok(cudaMemAdvise(data, BYTES, cudaMemAdviseSetAccessedBy, gpu));
    ok(cudaMemAdvise(data, BYTES, cudaMemAdviseSetPreferredLocation, gpu));
    ok(cudaSimTouch(data, BYTES, NULL));
    ok(cudaDeviceSynchronize());
}

/* The GPU holds two of the three arrays, and each is used twice. */
static void evicted_with_advice(void) {
    char *const arrays[] = {managed(), managed(), managed()};
    ok(cudaMemAdvise(arrays[0], BYTES, cudaMemAdviseSetReadMostly, gpu));
    for (int i = 1; i < 3; i++)
        ok(cudaMemAdvise(arrays[i], BYTES, cudaMemAdviseSetPreferredLocation, gpu));
    for (int i = 0; i < 6; i++)
        ok(cudaSimTouch(arrays[i % 3], BYTES, NULL));
    ok(cudaDeviceSynchronize());
}

static void end_of_read_mostly(void) {
    char *const data = managed();
    memset(data, 1, BYTES);
    ok(cudaMemAdvise(data, BYTES, cudaMemAdviseSetPreferredLocation, gpu));
    ok(cudaMemAdvise(data, BYTES, cudaMemAdviseSetReadMostly, gpu));
    ok(cudaMemPrefetchAsync(data, BYTES, gpu, 0, NULL));
    ok(cudaDeviceSynchronize());
    ok(cudaMemAdvise(data, BYTES, cudaMemAdviseUnsetReadMostly, gpu));
    ok(cudaSimTouch(data, BYTES, NULL));
    ok(cudaDeviceSynchronize());
}

static void prefetch_malloc(void) {
    char *const pageable = aligned_alloc(BYTES, BYTES);
    ok(cudaMemPrefetchAsync(pageable, BYTES, gpu, 0, NULL));
    ok(cudaDeviceSynchronize());
    free(pageable);
}

static void bad_arguments(void) {
    const struct cudaMemLocation node = {cudaMemLocationTypeHostNuma, 0}, unknown = {99, 0};
    void *device = NULL, *other = NULL, *const data = managed();
    ok(cudaMalloc(&device, BYTES));
    const int results[] = {
        cudaMallocManaged(&other, BYTES, 0),
        cudaMemPrefetchAsync(data, BYTES, gpu, 1, NULL),
        cudaMemPrefetchAsync(data, BYTES, unknown, 0, NULL),
        cudaMemPrefetchAsync(data, BYTES + 1, gpu, 0, NULL),
        cudaMemPrefetchAsync(device, BYTES, gpu, 0, NULL),
        cudaMemAdvise(data, BYTES, cudaMemAdviseSetAccessedBy, node),
        cuMemDiscardBatchAsync(&(CUdeviceptr){(uintptr_t)data}, &(size_t){BYTES}, 1, 0, NULL),
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        printf("%d ", results[i] != 0);
}

static void device_facts(void) {
    size_t bytes = 0;
    int to_other = 0, to_itself = 1;
    const char *text = NULL;
    CUuuid uuids[2];
    ok(cudaSetDevice(0));
    ok((cudaError_t)cuDeviceTotalMem(&bytes, 1));
    ok((cudaError_t)cuDeviceCanAccessPeer(&to_other, 0, 1));
    ok((cudaError_t)cuDeviceCanAccessPeer(&to_itself, 0, 0));
    ok((cudaError_t)cuGetErrorString(CUDA_ERROR_INVALID_DEVICE, &text));
    printf("%zu %d %d %s %d", bytes, to_other, to_itself, text, cuDeviceGetUuid(uuids, 2));
    for (int device = 0; device < 2; device++) {
        ok((cudaError_t)cuDeviceGetUuid(&uuids[device], device));
        for (size_t i = 0; i < sizeof *uuids; i++)
            printf("%s%02x", i ? "" : " ", (unsigned char)uuids[device].bytes[i]);
    }
}

static void current_pool(void) {
    const enum cudaMemAllocationType type = cudaMemAllocationTypeManaged;
    struct cudaMemLocation location = gpu;
    cudaMemPool_t first = NULL, created = NULL, pool = NULL;
    ok(cudaMemGetDefaultMemPool(&first, &location, type));
    ok(cudaMemPoolCreate(&created, &(struct cudaMemPoolProps){.allocType = type, .location = gpu}));
    ok(cudaMemGetMemPool(&pool, &location, type));
    printf("%d ", pool == first);
    printf("%d ", cudaMemSetMemPool(&location, cudaMemAllocationTypePinned, created) != 0);
    ok(cudaMemSetMemPool(&location, type, created));
    ok(cudaMemGetMemPool(&pool, &location, type));
    printf("%d ", pool == created);
    ok(cudaMemPoolDestroy(created));
    ok(cudaMemGetMemPool(&pool, &location, type));
    printf("%d", pool == first);
}

static void contexts(void) {
    CUcontext primary = NULL, created = NULL, current = NULL;
    ok((cudaError_t)cuInit(0));
    printf("%d ", cuDevicePrimaryCtxRelease(0) == CUDA_ERROR_INVALID_CONTEXT);
    ok((cudaError_t)cuDevicePrimaryCtxRetain(&primary, 0));
    ok((cudaError_t)cuCtxSetCurrent(primary));
    printf("%d ", cuCtxCreate(&created, NULL, 0, 1) == CUDA_ERROR_INVALID_DEVICE);
    ok((cudaError_t)cuCtxCreate(&created, NULL, 0, 0));
    ok((cudaError_t)cuCtxDestroy(created));
    ok((cudaError_t)cuCtxGetCurrent(&current));
    printf("%d ", current == primary);
    printf("%d ", cuCtxSynchronize_v2(created) != CUDA_SUCCESS);
    ok((cudaError_t)cuCtxSynchronize_v2(NULL));
    ok((cudaError_t)cuDevicePrimaryCtxRelease(0));
    printf("%d", cuCtxSynchronize_v2(NULL) != CUDA_SUCCESS);
}

static const struct {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    SCENARIO(costs),
    SCENARIO(reset),
    SCENARIO(other_device),
    SCENARIO(preferred_and_mapped),
    SCENARIO(evicted_with_advice),
    SCENARIO(end_of_read_mostly),
    SCENARIO(prefetch_malloc),
    SCENARIO(bad_arguments),
    SCENARIO(device_facts),
    SCENARIO(current_pool),
    SCENARIO(contexts),
};

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    errx(2, "usage: scenarios NAME");
}
