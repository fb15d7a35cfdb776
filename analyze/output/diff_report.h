#ifndef UM_OUTPUT_DIFF_REPORT_H
#define UM_OUTPUT_DIFF_REPORT_H

#include "analyze/diff/threshold.h"
#include "analyze/output/report.h"

/* Writes what changed between two runs, and returns the exit status that the thresholds give. */
int diff_write(FILE *out, const struct report *base, const struct report *changed,
               const struct threshold *thresholds, size_t threshold_count, bool as_json);

#endif
