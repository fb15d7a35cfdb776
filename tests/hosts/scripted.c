/* Plays the driver, for what the simulated GPU never does. It prints its number of launch calls. */
#include "tests/bench/collector_cupti.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STREAM ((CUstream)0x5000)
#define CALL(name, ...) stand_in_call(CUPTI_DRIVER_TRACE_CBID_##name, &(name##_params){__VA_ARGS__})

static int launch_calls;

#define LAUNCH(name)                                                                    \
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_##name, &(name##_params){.hStream = STREAM}); \
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_##name##_ptsz,                                \
                  &(name##_ptsz_params){.hStream = STREAM});                            \
    launch_calls += 2

static void launch_in_every_way(void) {
    LAUNCH(cuLaunchKernel);
    LAUNCH(cuLaunchCooperativeKernel);
    LAUNCH(cuGraphLaunch);
    LAUNCH(cuMemsetD8Async);
    LAUNCH(cuMemsetD16Async);
    LAUNCH(cuMemsetD32Async);
    LAUNCH(cuMemsetD2D8Async);
    LAUNCH(cuMemsetD2D16Async);
    LAUNCH(cuMemsetD2D32Async);
    LAUNCH(cuMemcpyAsync);
    LAUNCH(cuMemcpyHtoDAsync_v2);
    LAUNCH(cuMemcpyDtoHAsync_v2);
    LAUNCH(cuMemcpyDtoDAsync_v2);
    LAUNCH(cuMemcpyHtoAAsync_v2);
    LAUNCH(cuMemcpyAtoHAsync_v2);
    LAUNCH(cuMemcpy2DAsync_v2);
    LAUNCH(cuMemcpy3DAsync_v2);
    LAUNCH(cuMemcpyPeerAsync);
    LAUNCH(cuMemcpy3DPeerAsync);
    LAUNCH(cuMemcpyBatchAsync);
    LAUNCH(cuMemcpyBatchAsync_v2);
    LAUNCH(cuMemcpy3DBatchAsync);
    LAUNCH(cuMemcpy3DBatchAsync_v2);
    CALL(cuLaunchKernelEx, .config = &(CUlaunchConfig){.hStream = STREAM});
    CALL(cuLaunchKernelEx_ptsz, .config = &(CUlaunchConfig){.hStream = STREAM});
    /* cuMemcpyWithAttributesAsync and its 3D form, which came after these headers. */
    const CUstream fifth[] = {[4] = STREAM}, third[5] = {[2] = STREAM};
    for (CUpti_CallbackId id = 837; id <= 840; id++)
        stand_in_call(id, id < 839 ? fifth : third);
    launch_calls += 6;
}

static void allocate(void) {
    CALL(cuMemAllocManaged, .dptr = &(CUdeviceptr){0x10000}, .bytesize = 64);
}

static void race_for_an_address(void) {
    allocate();
    stand_in_interruption = allocate;
    CALL(cuMemFree_v2, .dptr = 0x10000);
    CALL(cuMemFree_v2, .dptr = 0x10000);
}

union record {
    CUpti_ActivityMemory4 memory;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityUnifiedMemoryCounter3 counter;
};

#define MEMORY(time, operation, kind_, address_, ...)                                \
    {                                                                                \
        .memory = {                                                                  \
            .kind = CUPTI_ACTIVITY_KIND_MEMORY2,                                     \
            .timestamp = (time),                                                     \
            .address = (address_),                                                   \
            .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_##operation, \
            .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_##kind_,                        \
            .bytes = 64,                                                             \
            .correlationId = 1000 + (time),                                          \
            __VA_ARGS__                                                              \
        }                                                                            \
    }

static const union record records[] = {
    MEMORY(10, ALLOCATION, MANAGED_STATIC, 0x20000, .name = "in two contexts"),
    MEMORY(11, ALLOCATION, MANAGED_STATIC, 0x20000, .name = "in two contexts"),
    MEMORY(12, RELEASE, MANAGED_STATIC, 0x20000),
    MEMORY(13, RELEASE, MANAGED_STATIC, 0x20000),
    MEMORY(21, RELEASE, MANAGED, 0x30000, .isAsync = 1),
    MEMORY(20, ALLOCATION, MANAGED, 0x30000, .isAsync = 1),
    MEMORY(30, ALLOCATION, MANAGED, 0x10000), /* the callback has told of it */
    MEMORY(31, ALLOCATION, DEVICE, 0x40000, .isAsync = 1),
    {.counter = {.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                 .counterKind = 42,
                 .value = 7,
                 .start = 1}},
    {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "running", .start = 1}},
    {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = "no times"}},
    {.kernel = {.kind = CUPTI_ACTIVITY_KIND_INVALID}},
};

static void fill(void *record) {
    static size_t next;
    memcpy(record, &records[next++], sizeof *records);
}

static void *create_context(void *unused) {
    stand_in_create_context();
    return unused;
}

/* As if configuring took a lock that the driver holds during another GPU's callback. */
static void wait_for_another_context(void) {
    pthread_t thread;
    alarm(20);
    pthread_create(&thread, NULL, create_context, NULL);
    pthread_join(thread, NULL);
    alarm(0);
}

int main(int count, char **arguments) {
    (void)arguments;
    stand_in_interruption = wait_for_another_context;
    stand_in_start();
    launch_in_every_way();
    race_for_an_address();
    stand_in_deliver(fill, sizeof *records, sizeof records / sizeof *records);
    if (count > 1) { /* another tool takes the records */
        cuptiActivityRegisterCallbacks(NULL, NULL);
        launch_in_every_way();
    }
    printf("%d\n", launch_calls);
}
