/* What a forked child does with its parent's recording. */
#ifndef UM_RECORD_FORK_H
#define UM_RECORD_FORK_H

/* Drops the parent's queues, ids and log without looking at them: its threads may have held any
 * lock. */
void um_recording_forget(void);

#endif
