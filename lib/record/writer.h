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

/* Writes the rest, then `last_words` up to one of type 0, then the end marker; it borrows them for
 * good. Returns the log's folder, or NULL if the log is not whole. Safe in a signal handler. */
const char *um_writer_finish(const struct um_event *last_words);

void um_writer_forget(void);

#endif
