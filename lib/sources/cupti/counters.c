#include "lib/sources/cupti/counters.h"

#include "lib/base/clock.h"
#include "lib/base/host.h"
#include "lib/config/active_options.h"
#include "lib/record/meta.h"
#include "lib/record/window.h"
#include "lib/record/writer.h"
#include "lib/sources/cupti/refusals.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    TRANSFERS = 1 << UM_COUNTER_HTOD | 1 << UM_COUNTER_DTOH,
    FAULTS = 1 << UM_COUNTER_CPU_FAULT | 1 << UM_COUNTER_GPU_FAULT,
    MIGRATIONS = TRANSFERS | 1 << UM_COUNTER_DTOD,
    EVERYTHING = MIGRATIONS | FAULTS | 1 << UM_COUNTER_THRASHING | 1 << UM_COUNTER_THROTTLING |
                 1 << UM_COUNTER_REMOTE_MAP,
    ALL_DEVICES = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
    ONE_DEVICE = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_SINGLE_DEVICE,
};

enum stage { UNTRIED, REFUSED_ONCE, SETTLED };

/* The first allocation on another thread takes this lock, to wait until the counters are on. A new
 * context's callback must not wait for it, as it may hold a driver lock that configuring needs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_configuring;
static _Atomic enum stage stage;
static CUptiResult refusal;
static _Atomic int64_t only_device = -1;
static _Atomic uint64_t used_devices;    /* bit n is device n, and every 64th after it */
static _Atomic int64_t last_device = -1; /* of the latest context; -1 before the first */
static atomic_bool is_allocating;        /* managed memory is in use, so the last try is due */

/* What CUPTI accepted; no counters before that. The window's lock guards the flags. */
static struct {
    _Atomic uint32_t counters;
    uint32_t scope, device;
    bool is_off, must_stay_on;
} accepted;

atomic_bool um_uses_unified_memory;

static uint32_t device_of(CUcontext context) {
    uint32_t device = 0;
    return context && um_cupti.GetDeviceId(context, &device) == CUPTI_SUCCESS ? device : 0;
}

static CUptiResult configure(uint32_t counters, uint32_t scope, uint32_t device) {
    CUpti_ActivityUnifiedMemoryCounterConfig entries[UM_COUNTER_DTOD];
    uint32_t count = 0;
    for (uint32_t kind = UM_COUNTER_HTOD; kind <= UM_COUNTER_DTOD; kind++) {
        if (counters >> kind & 1)
            entries[count++] = (CUpti_ActivityUnifiedMemoryCounterConfig){
                .scope = scope, .kind = kind, .deviceId = device, .enable = true};
    }
    const CUptiResult result = um_cupti.ActivityConfigureUnifiedMemoryCounter(entries, count);
    um_meta(UM_EVENT(um_now(), CONFIGURE, configure, .counters = counters, .scope = scope,
                     .result = result));
    return result;
}

static void note_missing_kinds(uint32_t counters, CUptiResult result) {
    if (um_options.migrations_only)
        um_note(UM_NOTE_NOT_RECORDED, "Page faults, thrashing and remote maps were not recorded. "
                                      "Record without --migrations-only to see them.");
    if (result != CUPTI_SUCCESS)
        um_note(UM_NOTE_NOT_RECORDED,
                "CUPTI refused some counter kinds (%s), so %s%sGPU-to-GPU migrations were not "
                "recorded. A newer GPU, driver or CUPTI may offer them.",
                um_cupti_result_name(result),
                counters & FAULTS || um_options.migrations_only ? "" : "page faults, ",
                um_options.migrations_only ? "" : "thrashing, throttling, remote maps and ");
}

/* CUPTI accepts or refuses a set of counters as a whole, so smaller and smaller sets are tried.
 * Returns the set that was accepted, or 0. */
static uint32_t negotiate(uint32_t scope, uint32_t device, CUptiResult *first_result) {
    static const uint32_t sets[] = {EVERYTHING, TRANSFERS | FAULTS, TRANSFERS, 0};
    static const uint32_t migration_sets[] = {MIGRATIONS, TRANSFERS, 0};
    const uint32_t *set = um_options.migrations_only ? migration_sets : sets;
    CUptiResult result = *first_result = configure(*set, scope, device);
    while (result != CUPTI_SUCCESS && *++set)
        result = configure(*set, scope, device);
    return *set;
}

static CUptiResult turn_on(uint32_t current_device) {
    CUptiResult result, second_result;
    int64_t device = -1;
    uint32_t counters = negotiate(ALL_DEVICES, 0, &result);
    if (!counters) {
        device = current_device;
        counters = negotiate(ONE_DEVICE, (uint32_t)device, &second_result);
        result = counters || result == CUPTI_ERROR_INVALID_PARAMETER ? second_result : result;
    }
    if (!counters)
        return result;
    const CUptiResult enabled = um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (enabled == CUPTI_SUCCESS) {
        only_device = device;
        accepted.scope = device < 0 ? ALL_DEVICES : ONE_DEVICE;
        accepted.device = device < 0 ? 0 : current_device;
        accepted.counters = counters;
        um_coverage(counters, UM_FEATURE_ADDRESSES);
        note_missing_kinds(counters, result);
    }
    return enabled;
}

static void note_refusal(void) {
    um_refusal_note("turn on the Unified Memory counters", refusal);
}

static void attempt(bool is_last) {
    if (um_window_is_resting() || is_configuring ||
        (is_last ? pthread_mutex_lock : pthread_mutex_trylock)(&lock) != 0)
        return;
    const struct um_host_state host = um_host_save();
    is_configuring = true;
    if (stage == UNTRIED || (stage == REFUSED_ONCE && is_last)) {
        refusal = turn_on((uint32_t)last_device);
        if (refusal != CUPTI_SUCCESS && is_last)
            note_refusal();
        stage = refusal == CUPTI_SUCCESS || is_last ? SETTLED : REFUSED_ONCE;
        um_writer_flush();
    }
    pthread_mutex_unlock(&lock);
    is_configuring = false;
    um_host_restore(host);
}

static void note_uncounted_devices(void) {
    int64_t device = only_device;
    if (device >= 0 && used_devices & ~(UINT64_C(1) << device % 64) &&
        atomic_compare_exchange_strong(&only_device, &device, -1))
        um_note(
            UM_NOTE_COUNTERS_UNAVAILABLE,
            "CUPTI would count for one GPU only, so traffic of this process's other GPUs may be "
            "missing. Show each process one GPU with CUDA_VISIBLE_DEVICES.");
}

void um_counters_on_context(CUcontext context) {
    const uint32_t device = device_of(context);
    last_device = device;
    used_devices |= UINT64_C(1) << device % 64;
    if (stage == UNTRIED && !um_options.late_counters)
        attempt(false);
    note_uncounted_devices();
}

void um_counters_on_allocation(CUcontext context) {
    um_counters_see_use();
    if (stage == SETTLED || (is_allocating && um_window_is_resting()))
        return;
    last_device = device_of(context);
    is_allocating = true;
    attempt(true);
    note_uncounted_devices();
}

/* Without Unified Memory the counters cost nothing, and switching them off can take seconds. */
void um_counters_rest(void) {
    if (!accepted.counters || accepted.is_off || accepted.must_stay_on || !um_uses_unified_memory)
        return;
    const CUptiResult result = um_cupti.ActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    accepted.is_off = result == CUPTI_SUCCESS;
    accepted.must_stay_on = !accepted.is_off;
    if (accepted.must_stay_on)
        um_note(UM_NOTE_WINDOW,
                "CUPTI refused to switch the counters off (%s), so they slowed the program outside "
                "the window too. The figures are not affected.",
                um_cupti_result_name(result));
}

/* Configures them again, since CUPTI does not promise to keep the configuration while they are
 * off. */
static void turn_on_again(void) {
    static bool has_failed;
    CUptiResult result = configure(accepted.counters, accepted.scope, accepted.device);
    if (result == CUPTI_SUCCESS)
        result = um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    accepted.is_off = result != CUPTI_SUCCESS;
    if (accepted.is_off && !has_failed)
        um_note_and_warn(UM_NOTE_DROPPED,
                         "CUPTI refused to switch the counters on again (%s), so the traffic of "
                         "later windows is missing. Record one window that covers the whole phase.",
                         um_cupti_result_name(result));
    has_failed |= accepted.is_off;
}

/* Also makes any attempt to configure the counters that was skipped during the rest. */
void um_counters_wake(void) {
    if (accepted.is_off)
        turn_on_again();
    else if (stage != SETTLED && (is_allocating || (last_device >= 0 && !um_options.late_counters)))
        attempt(is_allocating);
    note_uncounted_devices();
}

void um_counters_finish(void) {
    enum stage before = REFUSED_ONCE;
    if (atomic_compare_exchange_strong(&stage, &before, SETTLED))
        note_refusal();
}
