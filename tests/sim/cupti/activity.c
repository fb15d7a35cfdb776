#include "tests/sim/cupti/cupti_state.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define COUNTERS CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER

static atomic_bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT], is_silent, was_disabled;
static _Atomic uint32_t configured_counters;

enum { NEVER, ALWAYS, WITH_DRIVER_RECORDS };
static long correlation;

__attribute__((constructor)) static void read_correlation(void) {
    correlation = sim_number("SIM_CORRELATION", ALWAYS);
}

/* A counter kind from the future is always sent, to see that the tool keeps it. */
bool sim_is_wanted(const struct sim_record *record) {
    if (!is_enabled[record->kind] || record->kind != COUNTERS)
        return is_enabled[record->kind];
    return !is_silent && (record->subkind >= CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT ||
                          configured_counters & 1u << record->subkind);
}

bool sim_has_correlation_ids(void) {
    return correlation == ALWAYS ||
           (correlation == WITH_DRIVER_RECORDS && is_enabled[CUPTI_ACTIVITY_KIND_DRIVER]);
}

static bool will_be_silent(void) {
    const char *const good_copy = getenv("SIM_GOOD_CUPTI");
    Dl_info self;
    if (good_copy && dladdr(&is_silent, &self) && strcmp(self.dli_fname, good_copy) != 0)
        return true;
    const long setting = sim_number("SIM_NO_RECORDS", 0);
    return setting == 1 || (setting == 3 && was_disabled) ||
           (setting == 2 && sim_stage() < SIM_STAGE_HAS_MANAGED_MEMORY);
}

static bool is_supported(uint32_t kind) {
    const char *supported = getenv("SIM_COUNTERS");
    return kind < CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT &&
           (!supported || strchr(supported, '0' + (int)kind));
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *config,
                                           uint32_t count) {
    CUptiResult result = sim_activity_check();
    sim_require(sim_stage() >= SIM_STAGE_INITIALISED, "counters configured before cuInit ended");
    sim_require(!is_enabled[COUNTERS], "counters configured while they are enabled");
    if (sim_stage() < (sim_number("SIM_CONFIGURE_LATE", 0) ? SIM_STAGE_HAS_MANAGED_MEMORY
                                                           : SIM_STAGE_HAS_CONTEXT))
        return CUPTI_ERROR_NOT_INITIALIZED;
    uint32_t counters = 0;
    for (uint32_t i = 0; i < count; i++) {
        sim_require(config[i].kind != 0, "counter kind 0 configured");
        if (config[i].scope == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES &&
            sim_number("SIM_SINGLE_SCOPE", 0))
            result = CUPTI_ERROR_INVALID_PARAMETER;
        else if (!is_supported(config[i].kind))
            result = CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE;
        else if (config[i].enable)
            counters |= 1u << config[i].kind;
    }
    if (sim_number("SIM_CONFIGURE_RESULT", 0))
        result = (CUptiResult)sim_number("SIM_CONFIGURE_RESULT", 0);
    /* Calls do not accumulate, and a refused one leaves nothing set. */
    configured_counters = result == CUPTI_SUCCESS ? counters : 0;
    is_silent = will_be_silent();
    return result;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    CUptiResult result = sim_activity_check();
    sim_require(kind != CUPTI_ACTIVITY_KIND_KERNEL, "KERNEL records serialise the GPU");
    if (result == CUPTI_SUCCESS && kind >= CUPTI_ACTIVITY_KIND_COUNT)
        result = CUPTI_ERROR_INVALID_KIND;
    if (result == CUPTI_SUCCESS && kind == COUNTERS) {
        sim_require(configured_counters, "counters enabled but not configured");
        result = (CUptiResult)sim_number(was_disabled ? "SIM_REENABLE_RESULT" : "SIM_ENABLE_RESULT",
                                         CUPTI_SUCCESS);
    }
    if (result != CUPTI_SUCCESS || atomic_exchange(&is_enabled[kind], true))
        return result;
    /* The real one promises these only to a tool that came before CUDA began to initialise. */
    if (kind == CUPTI_ACTIVITY_KIND_DEVICE && !sim_number("SIM_NO_DEVICE_RECORDS", 0))
        for (int device = 0; device < sim_settings()->devices; device++)
            sim_delivery_add(&(struct sim_record){
                .kind = kind, .device = (uint32_t)device, .name = sim_settings()->device_name});
    return CUPTI_SUCCESS;
}

/* Records that came since the flush are lost, and so is the configuration. */
static CUptiResult disable_counters(void) {
    const CUptiResult result = (CUptiResult)sim_number("SIM_DISABLE_RESULT", CUPTI_SUCCESS);
    if (result != CUPTI_SUCCESS)
        return result;
    is_enabled[COUNTERS] = false;
    sim_require(sim_discard_counters(), "counters disabled with records unflushed");
    configured_counters = 0;
    was_disabled = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    const CUptiResult result = sim_activity_check();
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    if (result != CUPTI_SUCCESS)
        return result;
    if (kind == COUNTERS)
        return disable_counters();
    is_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

bool sim_counters_are_on(void) {
    return is_enabled[COUNTERS];
}

/* NOLINTNEXTLINE(readability-non-const-parameter): CUPTI's signature */
CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *size,
                                      void *value) {
    const CUptiResult result = sim_activity_check();
    if (attribute != CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER)
        return result;
    sim_require(!sim_has_buffer_callbacks(), "per-thread buffers set after the buffer callbacks");
    sim_require(sim_settings()->release->cupti_version != 24, "per-thread buffers on CUPTI 12.6");
    if (!value || *size != sizeof(uint8_t) || sim_number("SIM_NO_THREAD_BUFFERS", 0) ||
        sim_settings()->release->driver_version <= 12010)
        return CUPTI_ERROR_INVALID_PARAMETER;
    return result;
}

/* A period sends only full buffers, which this CUPTI does anyway. */
CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds) {
    (void)milliseconds;
    return sim_activity_check();
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    (void)clock;
    sim_require(false, "Unified Memory records may ignore a custom clock");
    return CUPTI_ERROR_UNKNOWN;
}
