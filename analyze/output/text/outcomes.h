/* The part of a diff that says whether a change worked. */
#ifndef UM_OUTPUT_TEXT_OUTCOMES_H
#define UM_OUTPUT_TEXT_OUTCOMES_H

#include "analyze/output/report/diff.h"

void write_time_changes(FILE *out, const struct diff *diff);
void write_outcomes(FILE *out, const struct diff *diff);

#endif
