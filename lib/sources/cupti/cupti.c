#include "lib/sources/cupti/cupti.h"

#include "lib/base/clock.h"
#include "lib/sources/cupti/allocations.h"
#include "lib/sources/cupti/calls.h"
#include "lib/sources/cupti/counters.h"
#include "lib/sources/cupti/defects.h"
#include "lib/sources/cupti/device_memory.h"
#include "lib/sources/cupti/devices.h"
#include "lib/sources/cupti/graphs.h"
#include "lib/sources/cupti/machine.h"
#include "lib/sources/cupti/pools.h"
#include "lib/sources/cupti/records.h"
#include "lib/sources/cupti/refusals.h"
#include "lib/sources/cupti/streams.h"
#include "lib/sources/cupti/window_work.h"

#include <unistd.h>

/* A child that was forked after these were set records nothing. */
static atomic_bool is_injected, is_attached, has_context;
static _Atomic pid_t owner;

/* Some versions crash in a flush that comes before the first context. */
static void flush(void) {
    if (is_attached && has_context && owner == getpid())
        um_records_flush();
}

static void tick(void) {
    flush();
    if (has_context) { /* before that, the driver may be absent or still starting */
        um_machine_describe();
        um_devices_log_the_rest();
    } else if (um_refusal_is_waiting() && um_machine_has_gpu()) {
        um_refusal_settle(true);
    }
}

static void rest(void) {
    flush();
    if (is_attached)
        um_counters_rest();
}

static void wake(void) {
    if (is_attached && owner == getpid())
        um_counters_wake();
}

static void finish(void) {
    um_machine_finish();
    if (is_injected)
        um_refusal_settle(has_context || um_machine_has_gpu());
    const bool was_attached = atomic_exchange(&is_attached, false);
    if (was_attached && has_context)
        um_records_finish();
    if (has_context)
        um_devices_log_the_rest();
    if (!was_attached)
        return;
    um_counters_finish();
    struct um_thread *const thread = um_enter();
    if (thread) {
        um_pools_end_released(thread, (struct um_wait){0}, um_now());
        um_leave(thread);
    }
    um_clock_detach();
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        if (!atomic_exchange(&has_context, true))
            um_coverage(0, UM_FEATURE_CONTEXT);
        um_counters_on_context(resource->context);
        return;
    }
    struct um_thread *const thread = um_enter();
    if (thread) {
        um_allocations_end_context(thread, resource->context, um_now());
        um_pools_end_released(thread, (struct um_wait){.context = resource->context}, um_now());
        um_device_memory_end_context(thread, resource->context);
        um_streams_end_context(resource->context);
        um_window_work_begin_wait();
        um_window_work_end_wait(0, resource->context);
        um_leave(thread);
    }
}

static void on_module_or_node(CUpti_CallbackId id, const CUpti_ResourceData *resource) {
    struct um_thread *const thread = um_enter();
    /* Always handled, or a kernel could get wrong parameters. */
    if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        um_signatures_load_module(thread ? resource->resourceDescriptor : NULL);
    else if (id == CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING)
        um_signatures_forget_handles();
    else if (thread)
        um_graphs_see_node(id, resource->resourceDescriptor);
    if (thread)
        um_leave(thread);
}

/* CUPTI has shut itself down. */
static void on_fatal_error(const struct um_state_data *state) {
    is_attached = false;
    um_clock_detach();
    um_note_and_warn(
        UM_NOTE_TRUNCATED,
        "CUPTI stopped with a fatal error (%d: %s), so the rest of the run is missing. "
        "Try another version with --cupti, or --migrations-only.",
        state->result, state->message ? state->message : "no message");
}

static void on_state(CUpti_CallbackId id, const struct um_state_data *state) {
    if (id == UM_STATE_FATAL_ERROR)
        on_fatal_error(state);
    else if (id == UM_STATE_ERROR)
        um_refusal_note_error(state->result, state->message);
    else if (id == UM_STATE_WARNING)
        um_refusal_note_warning(state->result, state->message);
}

static void CUPTIAPI on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data) {
    (void)unused;
    if (!um_is_recording())
        return;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
        um_calls_handle(id, data);
        return;
    }
    const struct um_host_state host = um_host_save();
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED ||
                                               id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING))
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_module_or_node(id, data);
    else if ((int)domain == UM_DOMAIN_STATE)
        on_state(id, data);
    um_host_restore(host);
}

static bool enable_scans(CUpti_SubscriberHandle subscriber) {
    static const CUpti_CallbackId ids[] = {
        CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING,
        CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
        CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING};
    bool is_enabled = true;
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++)
        is_enabled &= um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE, ids[i]) ==
                      CUPTI_SUCCESS;
    return is_enabled;
}

static CUptiResult enable_callbacks(CUpti_SubscriberHandle subscriber) {
    /* These fail harmlessly in CUPTI 12.1, which has no such domain. */
    for (CUpti_CallbackId id = UM_STATE_FATAL_ERROR; id <= UM_STATE_WARNING; id++)
        um_cupti.EnableCallback(true, subscriber, (CUpti_CallbackDomain)UM_DOMAIN_STATE, id);
    um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    if (um_calls_enable(subscriber, flush))
        um_coverage(0, UM_FEATURE_ALLOCATIONS | UM_FEATURE_PINNED |
                           (enable_scans(subscriber) ? UM_FEATURE_SCANS : 0));
    return um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                   CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

/* The driver is still starting, so no CUDA call is safe, and it is too early for the counters. */
void um_cupti_attach(void) {
    um_coverage(0, UM_FEATURE_CUDA);
    um_machine_attach();
    um_defects_check_host();
    if (!um_cupti_load())
        return;
    is_injected = true;
    um_defects_check_version();
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = um_cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS) {
        um_refusal_of_subscriber(result);
        return;
    }
    um_clock_use((um_clock_source *)um_cupti.GetTimestamp);
    result = um_records_enable();
    if (result == CUPTI_SUCCESS)
        result = enable_callbacks(subscriber);
    if (result != CUPTI_SUCCESS)
        um_refusal_note("start tracing", result);
    owner = getpid();
    is_attached = true;
}

static void forget(void) {
    um_clock_use(NULL);
}

const struct um_source um_cupti_source = {.tick = tick,
                                          .has_window_work = um_window_work_is_pending,
                                          .rest = rest,
                                          .wake = wake,
                                          .finish = finish,
                                          .forget = forget};
