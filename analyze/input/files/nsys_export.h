/* Has nsys turn one of its reports into a database. */
#ifndef UM_INPUT_FILES_NSYS_EXPORT_H
#define UM_INPUT_FILES_NSYS_EXPORT_H

#include "analyze/base/failure.h"

/* The nsys on PATH, which the caller frees, or NULL. */
char *nsys_find(void);

/* Says how to export a report without um-report. */
void nsys_explain_absence(const char *report, struct failure *why);

/* Returns the path of a temporary database with the report's file name, or NULL. The failure does
 * not name the report. */
char *nsys_export(const char *nsys, const char *report, struct failure *failure);

#endif
