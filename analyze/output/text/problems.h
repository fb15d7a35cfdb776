#ifndef UM_OUTPUT_TEXT_PROBLEMS_H
#define UM_OUTPUT_TEXT_PROBLEMS_H

#include "analyze/output/report/report.h"

/* The largest in full, the next in a line each, and the small ones as a count. Returns whether that
 * has left little room for more. */
bool write_problems(FILE *out, const struct report *report, const struct findings *findings);

#endif
