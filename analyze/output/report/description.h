/* What an export says about the run as a whole, as keys and values. */
#ifndef UM_OUTPUT_REPORT_DESCRIPTION_H
#define UM_OUTPUT_REPORT_DESCRIPTION_H

#include "analyze/output/report/report.h"

/* Calls `take` for the run's description, its notes, its metadata and its platform. Keys are
 * distinct; umprof's own begin with "umprof.". */
void describe_run(const struct report *report,
                  void (*take)(void *context, const char *key, const char *value), void *context);

/* Nanoseconds since 1970, or 0 where the input does not say. */
uint64_t run_launch_time(const struct run *run);

#endif
