/* Answers "does this matter?" in a sentence or three. */
#ifndef UM_OUTPUT_REPORT_OUTLOOK_H
#define UM_OUTPUT_REPORT_OUTLOOK_H

#include "analyze/output/report/report.h"

/* Appends nothing where there is nothing to say. */
void buffer_add_outlook(struct buffer *out, const struct report *report,
                        const struct findings *findings);

#endif
