#include "lib/base/clock.h"

#include <stdatomic.h>

static um_clock_source *_Atomic current_source;
static _Atomic uint64_t offset;

uint64_t um_now(void) {
    um_clock_source *const source = atomic_load_explicit(&current_source, memory_order_acquire);
    uint64_t time = 0;
    return source && source(&time) == 0 ? time : um_clock_read(CLOCK_REALTIME) + offset;
}

void um_clock_detach(void) {
    offset = um_now() - um_clock_read(CLOCK_REALTIME);
    current_source = NULL;
}

void um_clock_use(um_clock_source *source) {
    atomic_store(&current_source, source);
}
