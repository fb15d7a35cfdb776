/* A bare CUPTI tool, which shows what CUPTI does with no collector in between. It configures the
 * counter kinds PROBE_KINDS (digits) at PROBE_STAGE and writes JSON lines to PROBE_OUTPUT.
 * cuProfilerStop switches the counters off, and cuProfilerStart on again. */
#include <cupti.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BUFFER_BYTES = 1 << 20, KINDS_MAX = 8 };

static FILE *output;
static const char *stage, *kinds;
static atomic_bool is_exiting;

static void print_result(const char *what, unsigned long long result) {
    fprintf(output, "{\"what\":\"%s\",\"value\":%llu}\n", what, result);
}

static void turn_on(void) {
    CUpti_ActivityUnifiedMemoryCounterConfig entries[KINDS_MAX];
    uint32_t count = 0;
    for (; count < KINDS_MAX && kinds[count]; count++)
        entries[count] = (CUpti_ActivityUnifiedMemoryCounterConfig){
            .scope = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
            .kind = (CUpti_ActivityUnifiedMemoryCounterKind)(kinds[count] - '0'),
            .enable = 1,
        };
    const CUptiResult result = cuptiActivityConfigureUnifiedMemoryCounter(entries, count);
    print_result("configure", result);
    if (result == CUPTI_SUCCESS)
        print_result("enable", cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER));
}

static void configure_at(const char *now) {
    static atomic_bool is_done;
    if (strcmp(now, stage) == 0 && !atomic_exchange(&is_done, true))
        turn_on();
}

static void turn_off(void) {
    cuptiActivityFlushAll(0);
    print_result("disable", cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER));
}

static unsigned long long microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (unsigned long long)now.tv_sec * 1000000 + (unsigned long long)now.tv_nsec / 1000;
}

static void switch_counters(bool is_on) {
    const unsigned long long start = microseconds();
    (is_on ? turn_on : turn_off)();
    print_result(is_on ? "on_us" : "off_us", microseconds() - start);
}

static void on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data) {
    (void)user;
    const CUpti_CallbackData *call = data;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && call->callbackSite == CUPTI_API_ENTER)
        fprintf(output, "{\"what\":\"callback\",\"id\":%u,\"name\":\"%s\"}\n", id,
                call->functionName);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API &&
             (id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart ||
              id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStop))
        switch_counters(id == CUPTI_DRIVER_TRACE_CBID_cuProfilerStart);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CU_INIT_FINISHED)
        configure_at("init");
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED)
        configure_at("context");
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *records_max) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *records_max = 0;
}

/* The fields read here have the same offsets in every version of these records. */
static void print_record(const CUpti_Activity *record) {
    const CUpti_ActivityUnifiedMemoryCounter2 *counter = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER)
        fprintf(output,
                "{\"what\":\"counter\",\"kind\":%u,\"value\":%llu,\"source\":%u,"
                "\"destination\":%u,\"flags\":%u,\"at_exit\":%d}\n",
                counter->counterKind, (unsigned long long)counter->value, counter->srcId,
                counter->dstId, counter->flags, (int)is_exiting);
    else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        fprintf(output, "{\"what\":\"kernel\",\"at_exit\":%d}\n", (int)is_exiting);
    else if (record->kind == CUPTI_ACTIVITY_KIND_MEMORY2)
        print_result("memory", ((const CUpti_ActivityMemory3 *)record)->memoryKind);
}

static void print_dropped(void) {
    size_t dropped = 0;
    if (cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS)
        print_result("dropped", dropped);
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used) {
    (void)context, (void)stream, (void)size;
    CUpti_Activity *record = NULL;
    while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS)
        print_record(record);
    print_dropped();
    free(buffer);
}

static void flush_at_exit(void) {
    is_exiting = true;
    print_result("flush", cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    print_dropped();
}

int InitializeInjection(void) {
    const char *path = getenv("PROBE_OUTPUT");
    stage = getenv("PROBE_STAGE");
    kinds = getenv("PROBE_KINDS");
    if (!path || !stage || !kinds || !(output = fopen(path, "we")))
        return 0;
    setvbuf(output, NULL, _IOLBF, 0);
    uint32_t version = 0;
    cuptiGetVersion(&version);
    print_result("version", version);
    CUpti_SubscriberHandle subscriber;
    const CUptiResult result = cuptiSubscribe(&subscriber, on_callback, NULL);
    print_result("subscribe", result);
    if (result != CUPTI_SUCCESS)
        return 1;
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
    cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
    cuptiActivityRegisterCallbacks(give_buffer, take_buffer);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMORY2);
    configure_at("injection");
    atexit(flush_at_exit);
    return 1;
}
