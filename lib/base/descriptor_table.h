/* Gives one thread a descriptor table of its own, so that the host can neither close nor reuse its
 * descriptors. This also spares the host's `ulimit -n`: perf takes a descriptor for each thread and
 * CPU, which makes thousands on a large node. */
#ifndef UM_BASE_DESCRIPTOR_TABLE_H
#define UM_BASE_DESCRIPTOR_TABLE_H

#include <stdbool.h>

enum um_stderr_choice { UM_WITHOUT_STDERR, UM_WITH_STDERR };

/* Gives the calling thread a table that is empty, or holds only what um_warn writes to. False with
 * errno set. */
bool um_descriptors_make_private(enum um_stderr_choice choice);

/* Frees the numbers `first` to `last` if the table is nearly full. Their files stay open in a
 * keeper: an idle thread that holds a copy of the table. */
void um_descriptors_make_room(int first, int last);

/* Ends the keepers, closing their files. */
void um_descriptors_release(void);

#endif
