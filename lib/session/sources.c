#include "lib/session/sources.h"

#include "lib/record/live_arrays.h"
#include "lib/sources/cupti/cupti.h"
#include "lib/sources/faults/faults.h"
#include "lib/sources/kokkos/kokkos.h"
#include "lib/sources/nvtx/nvtx.h"
#include "lib/sources/system/system.h"

/* CUPTI finishes first, so that its records are kept even if another source is stuck. */
static const struct um_source *const sources[] = {
    &um_cupti_source, &um_system_source, &um_faults_source, &um_nvtx_source, &um_kokkos_source};

#define CALL_EACH(member, ...)                                      \
    for (size_t i = 0; i < sizeof sources / sizeof sources[0]; i++) \
        if (sources[i]->member)                                     \
    sources[i]->member(__VA_ARGS__)

void um_sources_start(void) {
    CALL_EACH(start);
}

void um_sources_start_threads(void) {
    CALL_EACH(start_threads);
}

void um_sources_tick(void) {
    CALL_EACH(tick);
}

/* The sources come first, since one may add the allocation in which this event's piece lies. */
void um_sources_observe(struct um_event *event) {
    CALL_EACH(observe, event);
    um_live_arrays_observe(event);
}

void um_sources_after_call(void) {
    CALL_EACH(after_call);
}

bool um_sources_have_window_work(void) {
    for (size_t i = 0; i < sizeof sources / sizeof sources[0]; i++) {
        if (sources[i]->has_window_work && sources[i]->has_window_work())
            return true;
    }
    return false;
}

void um_sources_rest(void) {
    CALL_EACH(rest);
}

void um_sources_wake(void) {
    CALL_EACH(wake);
}

void um_sources_finish(void) {
    CALL_EACH(finish);
}

void um_sources_forget(void) {
    CALL_EACH(forget);
}
