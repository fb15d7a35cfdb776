/* Temporary files. They go when um-report ends, even by a signal. */
#ifndef UM_BASE_SCRATCH_H
#define UM_BASE_SCRATCH_H

#include "analyze/base/failure.h"

/* A file that has no name, or -1 with errno set. */
int scratch_open(void);

/* A new, empty folder, whose path the caller frees; NULL after a failure. Any thread may ask. */
char *scratch_folder(struct failure *failure);

/* Removes a folder that scratch_folder gave, without waiting for the end. */
void scratch_remove(const char *folder);

/* Removes all such folders, as the end does. */
void scratch_clear(void);

/* One file elsewhere that is to go as well, or NULL for none. The path stays the caller's. */
void scratch_guard(const char *path);

/* Says that TMPDIR could not be written, and returns false. */
bool scratch_fail(struct failure *failure, int error);

#endif
