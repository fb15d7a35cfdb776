/* Contexts that end, and calls that span GPUs. The argument names the case. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* the multi-device launch */

#define OK(call) REQUIRE((int)(call) == 0)

enum { BLOCK_BYTES = 2 << 20 };

static char *filled(size_t bytes) {
    void *data = NULL;
    OK(cudaMallocManaged(&data, bytes, cudaMemAttachGlobal));
    return memset(data, 1, bytes);
}

/* Leaves both kinds of memory to the context's end. */
static void leak(size_t bytes) {
    void *device = NULL;
    OK(cudaMalloc(&device, bytes));
    OK(cudaSimTouch(filled(bytes), bytes, NULL));
    OK(cuCtxSynchronize());
}

static void require_flushed(void) {
    void *const cupti = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
    bool (*const has_pending)(void) = cupti ? dlsym(cupti, "sim_has_pending_counters") : NULL;
    REQUIRE(!cupti || (has_pending && !has_pending()));
}

static void destroy(void) {
    CUcontext first = NULL, second = NULL;
    OK(cuCtxCreate(&first, NULL, 0, 0));
    leak(BLOCK_BYTES);
    OK(cuCtxCreate(&second, NULL, 0, 0));
    leak(2 * BLOCK_BYTES);
    OK(cuCtxDestroy(first));
    require_flushed();
    leak(3 * BLOCK_BYTES);
}

static void release(void) {
    CUcontext primary = NULL;
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxSetCurrent(primary));
    leak(BLOCK_BYTES);
    OK(cuDevicePrimaryCtxRelease(0));
    leak(2 * BLOCK_BYTES);
    OK(cuDevicePrimaryCtxRelease(0));
    require_flushed();
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    leak(3 * BLOCK_BYTES);
}

static void fill(void *argument, size_t threads) {
    memset(*(char **)argument, 2, threads);
}

static const struct sim_kernel kernel = {"fill", fill, sizeof(char *)};

/* Prints the first GPU's stream. */
static void multi_device(void) {
    char *arrays[2];
    void *arguments[2];
    CUDA_LAUNCH_PARAMS parts[2];
    for (int i = 0; i < 2; i++) {
        OK(cudaSetDevice(i));
        arrays[i] = filled(BLOCK_BYTES);
        arguments[i] = &arrays[i];
        parts[i] = (CUDA_LAUNCH_PARAMS){(CUfunction)&kernel,          HOST_BYTES, 1, 1, 1, 1, 1,
                                        .kernelParams = &arguments[i]};
        OK(cudaStreamCreate(&parts[i].hStream));
    }
    OK(cuLaunchCooperativeKernelMultiDevice(parts, 2, 0));
    for (int i = 0; i < 2; i++)
        OK(cudaStreamSynchronize(parts[i].hStream));
    printf("%zu", (size_t)parts[0].hStream);
    REQUIRE(cuLaunchCooperativeKernelMultiDevice(NULL, 2, 0) != CUDA_SUCCESS);
    parts[1].hStream = parts[0].hStream;
    REQUIRE(cuLaunchCooperativeKernelMultiDevice(parts, 2, 0) != CUDA_SUCCESS);
}

static void default_streams(void) {
    char *const data = filled(HOST_BYTES);
    for (int i = 0; i < 2; i++) {
        const struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, i};
        OK(cudaSetDevice(i));
        OK(cudaSimTouch(data, HOST_BYTES, NULL));
        OK(cudaMemPrefetchAsync(data, HOST_BYTES, gpu, 0, NULL));
    }
    OK(cudaFree(data));
}

/* Prints the stream. */
static void runtime_calls(void) {
    const dim3 one = {1, 1, 1}, grid = {HOST_BYTES, 1, 1};
    struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    void *data = filled(HOST_BYTES);
    size_t bytes = HOST_BYTES, first = 0;
    cudaStream_t stream = NULL;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OK(cudaStreamAttachMemAsync(stream, data, 0, cudaMemAttachSingle));
    OK(cudaMemPrefetchBatchAsync(&data, &bytes, 1, &gpu, &first, 1, 0, stream));
    OK(cudaMemDiscardBatchAsync(&data, &bytes, 1, 0, stream));
    OK(cudaMemDiscardAndPrefetchBatchAsync(&data, &bytes, 1, &gpu, &first, 1, 0, stream));
    OK(cudaLaunchCooperativeKernel(&kernel, grid, one, (void *[]){&data}, 0, stream));
    const cudaLaunchConfig_t config = {.gridDim = grid, .blockDim = one, .stream = stream};
    OK(cudaLaunchKernelExC(&config, &kernel, (void *[]){&data}));
    OK(cudaStreamSynchronize(stream));
    REQUIRE(((char *)data)[HOST_BYTES - 1] == 2);
    printf("%zu", (size_t)stream);
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"destroy", destroy},
                 {"release", release},
                 {"multi_device", multi_device},
                 {"default_streams", default_streams},
                 {"runtime_calls", runtime_calls}};
    OK(cuInit(0));
    for (size_t i = 0; count == 2 && i < sizeof cases / sizeof *cases; i++) {
        if (strcmp(arguments[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
