/* Has nsys turn one of its reports into a database. */
#ifndef UM_INPUT_NSYS_EXPORT_H
#define UM_INPUT_NSYS_EXPORT_H

#include "analyze/input/import.h"

/* The nsys on PATH, which the caller frees, or NULL. */
char *nsys_find(void);

/* Says how to export a report without um-report. */
void nsys_explain_absence(const char *report, struct failure *why);

/* As import_database, for a report. */
bool import_nsys_report(struct imported_logs *result, const char *nsys, const char *report,
                        const struct import_options *options, struct failure *failure);

#endif
