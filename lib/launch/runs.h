/* What the output folder holds, of this run and of others. */
#ifndef UM_LAUNCH_RUNS_H
#define UM_LAUNCH_RUNS_H

#include <stdbool.h>
#include <stdint.h>

void um_warn_of_other_run(const char *folder, const char *run);

void um_tell_of_missing_log(const char *folder, const char *run, const char *program);

/* For --report: a file that shows rank 0 that a rank is alive, even before it has a log. Makes the
 * folder. */
char *um_heartbeat_path(const char *folder, const char *run, int32_t rank);

/* Returns once `count` logs have ended and no rank runs, or none has shown life for a few seconds.
 * If our own rank `has_failed`, the others may be stuck until the launcher learns of that from our
 * exit. Then only the end of a log counts as life. */
void um_await_ranks(const char *folder, const char *run, uint32_t count, bool has_failed);

#endif
