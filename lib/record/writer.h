/* The thread that empties the queues into the log. */
#ifndef UM_RECORD_WRITER_H
#define UM_RECORD_WRITER_H

#include "lib/format/events.h"

#include <stdbool.h>

/* Opens STEM.umlog in `folder`, or in the node-local folder until the end. Borrows both texts.
 * Waits a moment for the first block, so that even a process killed at once leaves a log. */
bool um_writer_start(const char *folder, const char *stem);

/* Asks for everything queued so far to reach the file soon. */
void um_writer_flush(void);

/* Writes what is queued, then `last_words` (which end with an event of type 0, and must stay
 * valid), then the end marker. Returns the log's folder, or NULL if the log is incomplete. Safe in
 * a signal handler. */
const char *um_writer_finish(const struct um_event *last_words);

void um_writer_forget(void);

#endif
