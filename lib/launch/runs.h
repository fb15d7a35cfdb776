/* What the output folder holds, of this run and of others. */
#ifndef UM_LAUNCH_RUNS_H
#define UM_LAUNCH_RUNS_H

#include <stdint.h>

void um_warn_of_other_run(const char *folder, const char *run);

/* Returns once that many logs of the run have ended, or none has for a few seconds. */
void um_await_logs(const char *folder, const char *run, uint32_t count);

#endif
