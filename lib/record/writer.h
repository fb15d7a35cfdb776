/* The thread that empties the queues into the log. */
#ifndef UM_RECORD_WRITER_H
#define UM_RECORD_WRITER_H

#include <stdbool.h>

/* Opens STEM.umlog in `folder`, or in the node-local folder until the end. Takes over both texts.
 * Waits a moment for the first block, so that even a process killed at once leaves a log. */
bool um_writer_start(char *folder, char *stem);

/* The queues are filling. */
void um_writer_wake(void);

/* Asks for everything queued so far to reach the file soon. */
void um_writer_flush(void);

/* Writes the rest and the end marker. Returns the log's folder, or NULL if the log is not whole. */
const char *um_writer_finish(void);

void um_writer_forget(void);

#endif
