/* The context of each stream, as a call may use a stream of a context that is not current. */
#ifndef UM_CUPTI_STREAMS_H
#define UM_CUPTI_STREAMS_H

#include "lib/sources/cupti/driver_call.h"

void um_streams_add(CUstream stream, const void *context);
void um_streams_remove(CUstream stream);
void um_streams_end_context(const void *context);

/* The stream's context, or the current one for a default or unknown stream. Takes a lock. */
const void *um_streams_context_of(const struct um_driver_call *call);

#endif
