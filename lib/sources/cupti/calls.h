/* The driver calls that we follow. The runtime's calls all pass through them. */
#ifndef UM_CUPTI_CALLS_H
#define UM_CUPTI_CALLS_H

#include "lib/sources/cupti/library.h"

/* Says whether managed allocations will be seen. `flush` runs before a call that may destroy a
 * context, outside um_enter. */
bool um_calls_enable(CUpti_SubscriberHandle subscriber, void (*flush)(void));

void um_calls_handle(CUpti_CallbackId id, const CUpti_CallbackData *data);

#endif
