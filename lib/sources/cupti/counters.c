#include "lib/sources/cupti/counters.h"

#include "lib/base/clock.h"
#include "lib/base/host.h"
#include "lib/config/active_options.h"
#include "lib/record/meta.h"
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

/* Another thread's first allocation must wait until the counters are on. A new context must not:
 * its callback may come with a lock of the driver's that configuring needs. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_configuring;
static _Atomic enum stage stage;
static CUptiResult refusal;
static _Atomic int64_t only_device = -1;
static _Atomic uint64_t used_devices; /* bit n is device n, and every 64th after it */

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

/* A batch has one result, so a refusal is met with smaller and smaller sets. Returns the set. */
static uint32_t negotiate(uint32_t scope, uint32_t device, CUptiResult *first_result) {
    static const uint32_t sets[] = {EVERYTHING, TRANSFERS | FAULTS, TRANSFERS, 0};
    static const uint32_t migration_sets[] = {MIGRATIONS, TRANSFERS, 0};
    const uint32_t *set = um_options.migrations_only ? migration_sets : sets;
    CUptiResult result = *first_result = configure(*set, scope, device);
    while (result != CUPTI_SUCCESS && *++set)
        result = configure(*set, scope, device);
    return *set;
}

static CUptiResult turn_on(CUcontext context) {
    CUptiResult result, second_result;
    int64_t device = -1;
    uint32_t counters = negotiate(ALL_DEVICES, 0, &result);
    if (!counters) {
        device = device_of(context);
        counters = negotiate(ONE_DEVICE, (uint32_t)device, &second_result);
        result = counters || result == CUPTI_ERROR_INVALID_PARAMETER ? second_result : result;
    }
    if (!counters)
        return result;
    const CUptiResult enabled = um_cupti.ActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
    if (enabled == CUPTI_SUCCESS) {
        only_device = device;
        um_coverage(counters, UM_FEATURE_ADDRESSES);
        note_missing_kinds(counters, result);
    }
    return enabled;
}

static void note_refusal(void) {
    um_refusal_note("turn on the Unified Memory counters", refusal);
}

static void attempt(CUcontext context, bool is_last) {
    if (is_configuring || (is_last ? pthread_mutex_lock : pthread_mutex_trylock)(&lock) != 0)
        return;
    const struct um_host_state host = um_host_save();
    is_configuring = true;
    if (stage == UNTRIED || (stage == REFUSED_ONCE && is_last)) {
        refusal = turn_on(context);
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
    used_devices |= UINT64_C(1) << device_of(context) % 64;
    if (stage == UNTRIED && !um_options.late_counters)
        attempt(context, false);
    note_uncounted_devices();
}

void um_counters_on_allocation(CUcontext context) {
    if (stage == SETTLED)
        return;
    attempt(context, true);
    note_uncounted_devices();
}

void um_counters_finish(void) {
    enum stage before = REFUSED_ONCE;
    if (atomic_compare_exchange_strong(&stage, &before, SETTLED))
        note_refusal();
}
