#include "tests/sim/driver/tools.h"

#include "tests/sim/driver/clock.h"
#include "tests/sim/driver/settings.h"

#include <stdatomic.h>
#include <unistd.h>

static const struct sim_tools *_Atomic attached;
static _Atomic enum sim_stage stage;
static _Atomic uint32_t last_correlation;
static _Thread_local enum sim_tool_code tool_code;

enum sim_stage sim_stage(void) {
    return stage;
}

void sim_reach_stage(enum sim_stage reached) {
    enum sim_stage seen = stage;
    while (seen < reached && !atomic_compare_exchange_weak(&stage, &seen, reached)) {
    }
}

void sim_attach_tools(const struct sim_tools *tools) {
    attached = tools;
}

void sim_send(const struct sim_record *record) {
    const struct sim_tools *tools = attached;
    if (tools)
        tools->record(record);
}

void sim_poll_tools(void) {
    const struct sim_tools *tools = attached;
    if (tools && tool_code == SIM_OUTSIDE_TOOL)
        tools->poll();
}

enum sim_tool_code sim_set_tool_code(enum sim_tool_code code) {
    const enum sim_tool_code previous = tool_code;
    tool_code = code;
    return previous;
}

CUresult sim_check_call(bool is_synchronisation) {
    sim_require(tool_code == SIM_OUTSIDE_TOOL ||
                    (is_synchronisation && tool_code == SIM_IN_API_CALLBACK),
                "a CUDA call inside a callback or InitializeInjection");
    return stage < SIM_STAGE_INITIALISED ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
}

static void call_tool(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    const struct sim_tools *tools = attached;
    if (!tools || tool_code != SIM_OUTSIDE_TOOL)
        return;
    tool_code = domain == CUPTI_CB_DOMAIN_DRIVER_API ? SIM_IN_API_CALLBACK : SIM_IN_OTHER_CALLBACK;
    tools->callback(domain, id, data);
    tool_code = SIM_OUTSIDE_TOOL;
}

void sim_notify_resource(CUpti_CallbackIdResource id, CUcontext context, CUstream stream) {
    const CUpti_ResourceData data = {.context = context, .resourceHandle.stream = stream};
    call_tool(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void sim_notify_about(CUpti_CallbackIdResource id, CUcontext context, void *descriptor) {
    const CUpti_ResourceData data = {.context = context, .resourceDescriptor = descriptor};
    call_tool(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

static bool is_internal(const struct sim_call *call) {
    return call->id == SIM_CALLBACK_ID(cuLaunchKernel) && sim_settings()->launches_internally;
}

void sim_call_enter(struct sim_call *call, CUcontext context) {
    if (call->id == SIM_CALLBACK_ID(cuMemAllocManaged))
        sim_reach_stage(SIM_STAGE_HAS_MANAGED_MEMORY);
    sim_step();
    call->correlation_data = 0xa5a5a5a5a5a5a5a5;
    call->data.callbackSite = CUPTI_API_ENTER;
    call->data.context = context;
    call->data.contextUid = context ? context->id : 0;
    call->data.correlationData = &call->correlation_data;
    call->data.correlationId = ++last_correlation;
    if (is_internal(call))
        sim_send(&(struct sim_record){.kind = CUPTI_ACTIVITY_KIND_INTERNAL_LAUNCH_API,
                                      .start = sim_now(),
                                      .peer = (uint32_t)gettid(),
                                      .correlation = call->data.correlationId});
    else
        call_tool(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &call->data);
}

CUresult sim_call_exit(struct sim_call *call, CUresult result) {
    sim_step();
    call->result = result;
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &call->result;
    if (!is_internal(call))
        call_tool(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &call->data);
    sim_poll_tools();
    return result;
}
