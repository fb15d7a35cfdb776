/* A small CUPTI client that tests the simulator itself. `probe SCENARIO [FILE]` prints each record
 * as JSON, and writes the last buffer to FILE. */
#include "tests/sim/sim.h"

#include <cupti.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNTERS CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER
enum { BYTES = 2 << 20 };

static const char *scenario, *buffer_path;
static _Alignas(8) uint8_t buffers[2][1 << 20];
static atomic_bool is_running, may_end, is_in_callback, has_launched;

static CUpti_SubscriberHandle subscriber;
static atomic_int callback_count;

static bool is(const char *name) {
    return strcmp(scenario, name) == 0;
}

static void print_record(const uint8_t *buffer, const CUpti_Activity *record) {
    flockfile(stdout);
    printf("{\"kind\":%d,\"offset\":%td", record->kind, (const uint8_t *)record - buffer);
    if (record->kind == COUNTERS) {
        const CUpti_ActivityUnifiedMemoryCounter2 *um = (const void *)record;
        printf(",\"counter\":%d,\"value\":%" PRIu64 ",\"start\":%" PRIu64 ",\"end\":%" PRIu64
               ",\"source\":%u,\"destination\":%u",
               um->counterKind, um->value, um->start, um->end, um->srcId, um->dstId);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        printf(",\"name\":\"%s\",\"start\":%" PRIu64 ",\"end\":%" PRIu64, kernel->name,
               kernel->start, kernel->end);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2) {
        const CUpti_ActivityMemory3 *memory = (const void *)record;
        printf(",\"memory\":%d,\"is_async\":%u,\"correlation\":%u", memory->memoryKind,
               memory->isAsync, memory->correlationId);
    }
    puts("}");
    funlockfile(stdout);
}

static void on_request(uint8_t **start, size_t *size, size_t *max_records) {
    static int turn;
    turn = !turn && !is("one-buffer");
    *start = buffers[turn] + is("misaligned-buffer");
    *size = sizeof buffers[turn] - 8;
    *max_records = 0;
}

static void on_complete(CUcontext context, uint32_t stream, uint8_t *start, size_t size,
                        size_t used) {
    (void)context, (void)stream, (void)size;
    if (is("flush-in-buffer-callback"))
        cuptiActivityFlushAll(0);
    is_in_callback = true;
    while (is("launch-during-flush") && !has_launched)
        sched_yield();
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(start, used, &record);)
        print_record(start, record);
    FILE *file = buffer_path && used > 0 ? fopen(buffer_path, "w") : NULL;
    if (file && (fwrite(start, 1, used, file) != used || fclose(file) != 0))
        err(1, "%s", buffer_path);
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data) {
    int device;
    (void)unused, (void)data;
    callback_count++;
    if (is("cuda-in-callback") && domain == CUPTI_CB_DOMAIN_DRIVER_API)
        cuCtxGetDevice(&device);
    if (is("synchronise-in-callback") && domain == CUPTI_CB_DOMAIN_DRIVER_API)
        cuCtxSynchronize();
    if (is("flush-in-stream-destroy") && domain == CUPTI_CB_DOMAIN_RESOURCE &&
        id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        cuptiActivityFlushAll(0);
}

static void configure(void) {
    CUpti_ActivityUnifiedMemoryCounterConfig config[8];
    for (int i = 0; i < 8; i++)
        config[i] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, i + !is("kind-zero"),
            0, 1};
    cuptiActivityConfigureUnifiedMemoryCounter(config, 8);
}

static void start_tool(void) {
    static const CUpti_ActivityKind kinds[] = {
        COUNTERS,
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMSET,
        CUPTI_ACTIVITY_KIND_MEMORY2,
        CUPTI_ACTIVITY_KIND_DEVICE,
    };
    if (!is("no-subscription"))
        cuptiSubscribe(&subscriber, on_callback, NULL);
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    cuptiActivityRegisterCallbacks(on_request, on_complete);
    if (is("flush-early"))
        cuptiActivityFlushAll(0);
    if (!is("configure-early"))
        cudaFree(NULL);
    if (!is("enable-unconfigured"))
        configure();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cuptiActivityEnable(kinds[i]);
}

/* The GPU's faults on a whole block, with an operation of every kind. */
static void sweep(void) {
    char *data, first;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMallocManaged((void **)&data, BYTES, cudaMemAttachGlobal);
    for (size_t offset = 0; offset < BYTES; offset += 1024)
        ((volatile char *)data)[offset] = 1;
    cudaSimTouch(data, BYTES, stream);
    cudaMemset(data + 1, 0, 1);
    cudaMemcpy(&first, data, 1, cudaMemcpyDeviceToHost);
    if (first != 2)
        errx(1, "the kernel did not see the host's data");
    cudaFree(data);
    cudaStreamDestroy(stream);
}

static void use_pool(void) {
    cudaMemPool_t pool;
    void *data;
    cudaMemGetDefaultMemPool(&pool, &(struct cudaMemLocation){cudaMemLocationTypeDevice, 0},
                             cudaMemAllocationTypeManaged);
    cudaMallocFromPoolAsync(&data, BYTES, pool, NULL);
    cudaFreeAsync(data, NULL);
}

static void spin(void *argument, size_t threads) {
    (void)argument, (void)threads;
    is_running = true;
    while (!may_end)
        sched_yield();
}

static void launch_spin(void) {
    static const struct sim_kernel kernel = {"spin", spin, 0};
    const dim3 one = {1, 1, 1};
    cudaLaunchKernel(&kernel, one, one, NULL, 0, NULL);
}

static void flush_and_say(uint32_t flags, const char *name) {
    cuptiActivityFlushAll(flags);
    printf("{\"flushed\":\"%s\"}\n", name);
}

static void flush_while_running(void) {
    launch_spin();
    while (!is_running)
        sched_yield();
    flush_and_say(0, "plain");
    flush_and_say(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, "forced");
    may_end = true;
    cudaDeviceSynchronize();
}

static void *flush_on_thread(void *name) {
    flush_and_say(strcmp(name, "forced") == 0 ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0, name);
    return NULL;
}

/* The forced flush waits behind a plain one, and a kernel is launched meanwhile. */
static void launch_during_flush(void) {
    pthread_t plain, forced;
    pthread_create(&plain, NULL, flush_on_thread, "plain");
    while (!is_in_callback)
        sched_yield();
    use_pool();
    pthread_create(&forced, NULL, flush_on_thread, "forced");
    usleep(50000);
    launch_spin();
    has_launched = true;
    pthread_join(plain, NULL);
    pthread_join(forced, NULL);
    puts("{\"flushed\":\"both\"}");
    may_end = true;
    cudaDeviceSynchronize();
}

static int flush_in_child(void) {
    int status = 0;
    if (fork() == 0)
        _exit((int)cuptiActivityFlushAll(0));
    wait(&status);
    return WEXITSTATUS(status);
}

static void unsubscribe(void) {
    const int period = cuptiActivityFlushPeriod(1), before = callback_count;
    const int left = cuptiUnsubscribe(subscriber);
    cudaFree(NULL);
    const int returned = cuptiSubscribe(&subscriber, on_callback, NULL);
    cudaFree(NULL);
    printf("{\"results\":[%d,%d,%d],\"before\":%d,\"after\":%d}\n", period, left, returned, before,
           callback_count - before);
}

int main(int argc, char **argv) {
    if (argc < 2)
        errx(2, "usage: probe SCENARIO [FILE]");
    scenario = argv[1];
    buffer_path = argv[2];
    start_tool();
    sweep();
    if (is("pool"))
        use_pool();
    if (is("launch-during-flush"))
        launch_during_flush();
    if (is("running-kernel"))
        flush_while_running();
    if (is("configure-while-enabled"))
        configure();
    if (is("disable-unflushed"))
        cuptiActivityDisable(COUNTERS);
    if (is("serial-kernels"))
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
    if (is("custom-clock"))
        cuptiActivityRegisterTimestampCallback(NULL);
    if (is("late-thread-buffers"))
        cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &(size_t){1},
                                  &(uint8_t){1});
    if (is("unsubscribe"))
        unsubscribe();
    if (is("finalize"))
        cuptiFinalize();
    if (is("forked-child"))
        return flush_in_child();
    cuptiActivityFlushAll(0);
    return 0;
}
