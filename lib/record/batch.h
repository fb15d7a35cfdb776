/* Sorts the events of one pass over the queues, so that each stream makes few, large blocks. */
#ifndef UM_RECORD_BATCH_H
#define UM_RECORD_BATCH_H

#include "lib/format/events.h"

/* Borrows queued events until the next um_batch_drain. Only the writer calls these. */
void um_batch_add(const unsigned char *bytes, size_t size);

/* Passes the events to `take` stream by stream, in time order. Equal times keep their order. */
void um_batch_drain(void (*take)(const struct um_event *event));

void um_batch_forget(void);

#endif
