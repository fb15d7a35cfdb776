/* What changed between two runs, as text. */
#ifndef UM_OUTPUT_TEXT_DIFF_H
#define UM_OUTPUT_TEXT_DIFF_H

#include "analyze/output/report/diff.h"

void write_diff_text(FILE *out, const struct diff *diff);

#endif
