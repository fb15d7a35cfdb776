/* Turns the Unified Memory counters on: as many kinds as CUPTI accepts. They are off while
 * the window rests. */
#ifndef UM_CUPTI_COUNTERS_H
#define UM_CUPTI_COUNTERS_H

#include "lib/sources/cupti/library.h"

#include <stdatomic.h>

/* Tries at the first context, and if that fails, once more before the first managed allocation.
 * --late-counters leaves out the first try. */
void um_counters_on_context(CUcontext context);
void um_counters_on_allocation(CUcontext context);

/* For the window. Flush the records just before a rest, since switching the counters off would lose
 * them. */
void um_counters_rest(void);
void um_counters_wake(void);

extern atomic_bool um_uses_unified_memory;

static inline void um_counters_see_use(void) {
    if (!atomic_load_explicit(&um_uses_unified_memory, memory_order_relaxed))
        um_uses_unified_memory = true;
}

/* Notes a refusal at the first context, if no managed allocation came to try again. */
void um_counters_finish(void);

#endif
