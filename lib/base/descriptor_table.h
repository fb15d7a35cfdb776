/* A descriptor table for one thread, which the host can neither close nor reuse. And perf takes a
 * descriptor for each thread and CPU: thousands on a large node, which must not come out of the
 * host's `ulimit -n`. */
#ifndef UM_BASE_DESCRIPTOR_TABLE_H
#define UM_BASE_DESCRIPTOR_TABLE_H

#include <stdbool.h>

enum um_stderr_choice { UM_WITHOUT_STDERR, UM_WITH_STDERR };

/* Gives the calling thread a table that is empty, or holds only what um_warn writes to. False with
 * errno set. */
bool um_descriptors_make_private(enum um_stderr_choice choice);

/* If `last` fills the table, leaves the files `first` to `last` open with a keeper thread, and
 * frees their numbers. */
void um_descriptors_make_room(int first, int last);

/* Ends the keepers, closing their files. */
void um_descriptors_release(void);

#endif
