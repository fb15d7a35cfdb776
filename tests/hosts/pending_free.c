/* Frees a pool's memory behind a kernel that has yet to use it, and then waits in the way that the
 * argument names. A last allocation marks in the log the moment after that wait. Needs two GPUs. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <cuda.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#define OK(call) REQUIRE((int)(call) == 0)

enum { BYTES = 2 << 20 };

static const char *way;
static void *data;
static atomic_bool is_running, may_end;

static bool is(const char *name) {
    return strcmp(way, name) == 0;
}

static void spin(void *argument, size_t threads) {
    (void)argument, (void)threads;
    is_running = true;
    while (!may_end)
        sched_yield();
}

static void *free_during_wait(void *unused) {
    OK(cudaSetDevice(0));
    while (!is_running)
        sched_yield();
    OK(cudaSimTouch(data, BYTES, NULL));
    OK(cudaFreeAsync(data, NULL));
    may_end = true;
    return unused;
}

static void wait_while_another_thread_frees(void) {
    static const struct sim_kernel kernel = {"spin", spin, 0};
    const dim3 one = {1, 1, 1};
    pthread_t thread;
    OK(pthread_create(&thread, NULL, free_during_wait, NULL));
    OK(cudaLaunchKernel(&kernel, one, one, NULL, 0, NULL));
    OK(cudaDeviceSynchronize());
    OK(pthread_join(thread, NULL));
}

static void free_and_wait(CUcontext own, CUcontext other) {
    cudaStream_t stream = NULL;
    if (strstr(way, "created"))
        OK(cudaStreamCreate(&stream));
    OK(cudaSimTouch(data, BYTES, stream));
    OK(cuCtxSetCurrent(stream ? other : own));
    OK(cudaFreeAsync(data, stream));
    if (is("failed_wait_created")) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        REQUIRE(cudaStreamSynchronize(stream) != cudaSuccess);
        return;
    }
    if (is("other_stream_created")) { /* the new stream gets the old one's handle */
        OK(cudaStreamDestroy(stream));
        OK(cudaStreamCreate(&stream));
    }
    const bool is_own = strstr(way, "own");
    CUcontext awaited = is_own ? own : other, not_awaited = is_own ? other : own;
    OK(cuCtxSetCurrent(strstr(way, "named") ? not_awaited : awaited));
    if (strstr(way, "device"))
        OK(cudaDeviceSynchronize());
    else if (strstr(way, "stream"))
        OK(cudaStreamSynchronize(stream));
    else if (strstr(way, "named"))
        OK(cuCtxSynchronize_v2(awaited));
    else if (strstr(way, "current"))
        OK(cuCtxSynchronize_v2(NULL));
    else
        OK(cudaDeviceReset());
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    way = arguments[1];
    CUcontext own = NULL, other = NULL;
    OK(cudaSetDevice(1));
    OK(cuCtxGetCurrent(&other));
    OK(cudaSetDevice(0));
    OK(cuCtxGetCurrent(&own));

    struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    cudaMemPool_t pool = NULL;
    OK(cudaMemGetMemPool(&pool, &gpu, cudaMemAllocationTypeManaged));
    OK(cudaMallocFromPoolAsync(&data, BYTES, pool, NULL));
    OK(cudaStreamSynchronize(NULL));
    memset(data, 1, BYTES);
    if (is("earlier_wait"))
        wait_while_another_thread_frees();
    else
        free_and_wait(own, other);

    void *marker = NULL;
    OK(cudaSetDevice(0));
    OK(cudaMalloc(&marker, 1));
    OK(cudaDeviceSynchronize());
}
