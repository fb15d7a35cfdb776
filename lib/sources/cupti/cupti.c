#include "lib/sources/cupti/cupti.h"

#include "lib/base/clock.h"
#include "lib/sources/cupti/addressing.h"
#include "lib/sources/cupti/allocations.h"
#include "lib/sources/cupti/calls.h"
#include "lib/sources/cupti/counters.h"
#include "lib/sources/cupti/pools.h"
#include "lib/sources/cupti/records.h"

#include <unistd.h>

/* A child that was forked after these were set records nothing. */
static atomic_bool is_attached, has_context;
static _Atomic pid_t owner;

void um_cupti_flush(void) {
    if (is_attached && owner == getpid()) {
        um_cupti.ActivityFlushAll(0);
        um_records_count_dropped();
    }
}

static void tick(void) {
    um_cupti_flush();
    if (has_context) /* before that, the driver may be absent or still starting */
        um_addressing_tick();
}

static void finish(void) {
    um_addressing_finish();
    if (!atomic_exchange(&is_attached, false))
        return;
    um_records_finish();
    um_counters_finish();
    struct um_thread *const thread = um_enter();
    if (thread) {
        um_pools_end_released(thread, NULL, um_now());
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
        um_leave(thread);
    }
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
    else if ((int)domain == UM_DOMAIN_STATE && id == UM_STATE_FATAL_ERROR)
        on_fatal_error(data);
    um_host_restore(host);
}

static CUptiResult enable_callbacks(CUpti_SubscriberHandle subscriber) {
    /* 12.1 has no such domain. */
    um_cupti.EnableCallback(true, subscriber, (CUpti_CallbackDomain)UM_DOMAIN_STATE,
                            UM_STATE_FATAL_ERROR);
    um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                            CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
    if (um_calls_enable(subscriber))
        um_coverage(0, UM_FEATURE_ALLOCATIONS);
    return um_cupti.EnableCallback(true, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                   CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
}

/* The driver is still starting, so no CUDA call is safe, and it is too early for the counters. */
void um_cupti_attach(void) {
    um_coverage(0, UM_FEATURE_CUDA);
    if (!um_cupti_load())
        return;
    CUpti_SubscriberHandle subscriber = NULL;
    CUptiResult result = um_cupti.Subscribe(&subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS) {
        um_cupti_note_refusal("take a subscriber", result);
        return;
    }
    um_clock_use((um_clock_source *)um_cupti.GetTimestamp);
    result = um_records_enable();
    if (result == CUPTI_SUCCESS)
        result = enable_callbacks(subscriber);
    if (result != CUPTI_SUCCESS)
        um_cupti_note_refusal("start tracing", result);
    owner = getpid();
    is_attached = true;
}

static void forget(void) {
    um_clock_use(NULL);
}

const struct um_source um_cupti_source = {.tick = tick, .finish = finish, .forget = forget};
