/* Temporary files, which are removed when um-report ends, even by a signal. */
#ifndef UM_BASE_SCRATCH_H
#define UM_BASE_SCRATCH_H

#include "analyze/base/failure.h"

/* A file that has no name, or -1 with errno set. */
int scratch_open(void);

/* The same in memory, for a node that may have no TMPDIR to write to. */
int scratch_open_in_memory(void);

/* A new, empty folder, whose path the caller frees; NULL after a failure. Any thread may ask. */
char *scratch_folder(struct failure *failure);

/* Removes a folder that scratch_folder gave, without waiting for the end. */
void scratch_remove(const char *folder);

/* Removes all folders that scratch_folder gave. */
void scratch_clear(void);

/* Creates a draft beside `target`, which scratch_end_draft renames to it. Only one draft exists at
 * a time. Returns its descriptor, or -1 with errno set. */
int scratch_open_draft(const char *target);

/* Renames the draft to `target`. If that is NULL or the rename fails, removes the draft. Returns 0
 * or an errno. */
int scratch_end_draft(const char *target);

/* Says that TMPDIR could not be written, and returns false. */
bool scratch_fail(struct failure *failure, int error);

#endif
