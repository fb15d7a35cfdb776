/* What changed between two runs, as JSON. */
#ifndef UM_OUTPUT_JSON_DIFF_H
#define UM_OUTPUT_JSON_DIFF_H

#include "analyze/output/report/diff.h"

void write_diff_json(FILE *out, const struct diff *diff);

#endif
