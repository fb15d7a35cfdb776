#include "tests/bench/collector_cupti.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

enum { VERSION = 130001 };

static CUpti_CallbackFunc subscriber;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static char context;
static size_t stride;
static const char *kernel_name;

void (*stand_in_interruption)(void);

static void interrupt(void) {
    void (*const interruption)(void) = stand_in_interruption;
    if (interruption) {
        stand_in_interruption = NULL;
        interruption();
    }
}

void stand_in_create_context(void) {
    subscriber(NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
               &(CUpti_ResourceData){.context = (CUcontext)&context});
}

void stand_in_start(void) {
    const char *const path = getenv("CUDA_INJECTION64_PATH");
    if (!path)
        return;
    int (*const initialize)(void) = dlsym(dlopen(path, RTLD_NOW), "InitializeInjection");
    initialize();
    stand_in_create_context();
}

void stand_in_load(const char *kernel, const char *cubin, size_t bytes) {
    CUpti_ModuleResourceData module = {1, bytes, cubin};
    kernel_name = kernel;
    if (subscriber)
        subscriber(
            NULL, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED,
            &(CUpti_ResourceData){.context = (CUcontext)&context, .resourceDescriptor = &module});
}

void stand_in_call(CUpti_CallbackId id, const void *params) {
    static uint32_t correlation;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .functionParams = params,
                               .functionReturnValue = &(CUresult){CUDA_SUCCESS},
                               .symbolName = kernel_name,
                               .context = (CUcontext)&context,
                               .correlationData = &(uint64_t){0},
                               .correlationId = ++correlation};
    if (subscriber) {
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
        interrupt();
        data.callbackSite = CUPTI_API_EXIT;
        subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
    }
}

void stand_in_launch(void) {
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &(cuLaunchKernel_params){0});
}

size_t stand_in_deliver(void (*fill)(void *record), size_t record_bytes, size_t limit) {
    uint8_t *buffer = NULL;
    size_t size = 0;
    request_buffer(&buffer, &size, &(size_t){0});
    stride = record_bytes;
    const size_t count = size / stride < limit ? size / stride : limit;
    for (size_t i = 0; i < count; i++)
        fill(buffer + i * stride);
    complete_buffer(NULL, 0, buffer, size, count * stride);
    return count;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t size, CUpti_Activity **record) {
    uint8_t *const next = *record ? (uint8_t *)*record + stride : buffer;
    if (next >= buffer + size)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return (*record)->kind ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_KIND;
}

/* The real one reads this clock too. */
CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *timestamp = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    *handle = data;
    subscriber = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
    request_buffer = request;
    complete_buffer = complete;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
    (void)config, (void)count;
    interrupt();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    (void)flag;
    if (complete_buffer)
        complete_buffer(NULL, 0, NULL, 0, 0);
    return CUPTI_SUCCESS;
}

/* Under the real names, but not the real prototypes: they read no argument. */
#define SUCCEEDS(name)                            \
    CUptiResult idle_##name(void) __asm__(#name); \
    CUptiResult idle_##name(void) {               \
        return CUPTI_SUCCESS;                     \
    }
SUCCEEDS(cuptiGetResultString)
SUCCEEDS(cuptiGetDeviceId)
SUCCEEDS(cuptiGetGraphNodeId)
SUCCEEDS(cuptiEnableCallback)
SUCCEEDS(cuptiActivitySetAttribute)
SUCCEEDS(cuptiActivityEnable)
SUCCEEDS(cuptiActivityDisable)
SUCCEEDS(cuptiActivityGetNumDroppedRecords)
