/* Turns the Unified Memory counters on: as many kinds as CUPTI accepts, once a process. */
#ifndef UM_CUPTI_COUNTERS_H
#define UM_CUPTI_COUNTERS_H

#include "lib/sources/cupti/library.h"

/* Tries at the first context, and if that fails, once more before the first managed allocation.
 * --late-counters leaves out the first try. */
void um_counters_on_context(CUcontext context);
void um_counters_on_allocation(CUcontext context);

/* Notes a refusal whose second try never came. */
void um_counters_finish(void);

#endif
