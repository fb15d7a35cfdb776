#include "tests/sim/cupti/cupti_state.h"
#include "tests/sim/driver/clock.h"
#include "tests/sim/driver/graph.h"

#include <pthread.h>
#include <stdatomic.h>

enum { DOMAINS = CUPTI_CB_DOMAIN_STATE + 1, MAX_IDS = 1024 };

struct CUpti_Subscriber_st {
    _Atomic CUpti_CallbackFunc callback;
    void *userdata;
    atomic_bool is_enabled[DOMAINS][MAX_IDS];
};

static struct CUpti_Subscriber_st subscriber;
static atomic_bool has_subscribed, was_refused, has_failed, is_enabling;
static bool is_forked;
static _Thread_local bool is_destroying_stream;

static void on_fork(void) {
    is_forked = has_subscribed;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, on_fork);
}

CUptiResult sim_cupti_check(void) {
    sim_require(!is_forked, "a CUPTI call in a forked child");
    sim_require(!was_refused, "a CUPTI call after error 39");
    return has_failed ? CUPTI_ERROR_NOT_INITIALIZED : CUPTI_SUCCESS;
}

CUptiResult sim_activity_check(void) {
    const CUptiResult result = sim_cupti_check();
    sim_require(has_subscribed, "an activity call before cuptiSubscribe");
    return result;
}

bool sim_is_destroying_stream(void) {
    return is_destroying_stream;
}

static void dispatch(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    const CUpti_CallbackFunc callback = subscriber.callback;
    if (!callback || !subscriber.is_enabled[domain][id])
        return;
    is_destroying_stream =
        domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING;
    CUpti_CallbackData without_id;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !sim_has_correlation_ids()) {
        without_id = *(const CUpti_CallbackData *)data;
        without_id.correlationId = 0;
        data = &without_id;
    }
    callback(subscriber.userdata, domain, id, data);
    is_destroying_stream = false;
}

void sim_cupti_complain(void) {
    const CUpti_StateData data = {
        .notification = {.result = CUPTI_ERROR_OUT_OF_MEMORY, .message = "simulated complaint"}};
    for (int i = 0; i < 2; i++)
        dispatch(CUPTI_CB_DOMAIN_STATE, (CUpti_CallbackId)sim_number("SIM_STATE", 0), &data);
}

void sim_cupti_fail(void) {
    if (atomic_exchange(&has_failed, true))
        return;
    const CUpti_StateData data = {
        .notification = {.result = CUPTI_ERROR_UNKNOWN, .message = "simulated fatal error"}};
    const enum sim_tool_code previous = sim_set_tool_code(SIM_IN_OTHER_CALLBACK);
    dispatch(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
    sim_set_tool_code(previous);
    subscriber.callback = NULL;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *userdata) {
    static const struct sim_tools tools = {dispatch, sim_delivery_add, sim_delivery_poll};
    sim_cupti_check();
    if (sim_settings()->devices == 0)
        return CUPTI_ERROR_NOT_INITIALIZED;
    const CUptiResult result = subscriber.callback
                                   ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                                   : (CUptiResult)sim_number("SIM_SUBSCRIBE_RESULT", CUPTI_SUCCESS);
    /* The tool that does hold the slot may go on calling. */
    was_refused = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && !has_subscribed;
    if (result != CUPTI_SUCCESS)
        return result;
    subscriber.userdata = userdata;
    subscriber.callback = callback;
    has_subscribed = true;
    sim_attach_tools(&tools);
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    const CUptiResult result = sim_cupti_check();
    if (handle != &subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber.callback = NULL;
    for (size_t domain = 0; domain < DOMAINS; domain++)
        for (size_t id = 0; id < MAX_IDS; id++)
            subscriber.is_enabled[domain][id] = false;
    return result;
}

static uint32_t ids_in(CUpti_CallbackDomain domain) {
    switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
        return sim_settings()->release->callback_ids;
    case CUPTI_CB_DOMAIN_STATE:
        return sim_settings()->release->driver_version > 12010 ? CUPTI_CBID_STATE_SIZE : 0;
    case CUPTI_CB_DOMAIN_RESOURCE:
        return CUPTI_CBID_RESOURCE_SIZE;
    default:
        return 0;
    }
}

static CUptiResult enable_ids(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain, uint32_t first, uint32_t end) {
    const CUptiResult result = sim_cupti_check();
    if (result != CUPTI_SUCCESS)
        return result;
    if (handle != &subscriber || first == 0 || first >= ids_in(domain))
        return CUPTI_ERROR_INVALID_PARAMETER;
    sim_require(!atomic_exchange(&is_enabling, true), "two threads enable callbacks at once");
    for (uint32_t id = first; id < end; id++)
        subscriber.is_enabled[domain][id] = enable != 0;
    is_enabling = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return enable_ids(enable, handle, domain, id, id + 1);
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain) {
    return enable_ids(enable, handle, domain, 1, ids_in(domain));
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = sim_settings()->release->cupti_version;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *timestamp) {
    sim_cupti_check();
    *timestamp = sim_timestamp();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) {
    const CUptiResult result = sim_cupti_check();
    if (!context)
        return CUPTI_ERROR_INVALID_DEVICE;
    *device = (uint32_t)context->device;
    return result;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *id) {
    const CUptiResult result = sim_cupti_check();
    if (!node)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *id = node->id;
    return result;
}

CUptiResult cuptiFinalize(void) {
    sim_require(false, "cuptiFinalize races with other threads");
    return CUPTI_ERROR_UNKNOWN;
}

#define RESULT(name) \
    { CUPTI_##name, "CUPTI_" #name }

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    static const struct {
        CUptiResult result;
        const char *name;
    } names[] = {
        RESULT(SUCCESS),
        RESULT(ERROR_INVALID_PARAMETER),
        RESULT(ERROR_NOT_INITIALIZED),
        RESULT(ERROR_NOT_SUPPORTED),
        RESULT(ERROR_UM_PROFILING_NOT_SUPPORTED),
        RESULT(ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE),
        RESULT(ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES),
        RESULT(ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS),
        RESULT(ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED),
        RESULT(ERROR_INSUFFICIENT_PRIVILEGES),
        RESULT(ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED),
        RESULT(ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
        RESULT(ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED),
        RESULT(ERROR_CMP_DEVICE_NOT_SUPPORTED),
        RESULT(ERROR_MIG_DEVICE_NOT_SUPPORTED),
        RESULT(ERROR_SLI_DEVICE_NOT_SUPPORTED),
        RESULT(ERROR_WSL_DEVICE_NOT_SUPPORTED),
        RESULT(ERROR_UNKNOWN),
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (names[i].result == result) {
            *text = names[i].name;
            return CUPTI_SUCCESS;
        }
    }
    return CUPTI_ERROR_INVALID_PARAMETER;
}
