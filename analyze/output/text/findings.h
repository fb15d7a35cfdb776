/* The findings of the text report. One problem across many arrays is one entry. */
#ifndef UM_OUTPUT_TEXT_FINDINGS_H
#define UM_OUTPUT_TEXT_FINDINGS_H

#include "analyze/output/report/report.h"

void write_findings(FILE *out, const struct report *report, const struct findings *findings);

#endif
