/* The page's tables. Each holds its costliest rows and one row for the rest. */
#ifndef UM_OUTPUT_HTML_TABLES_H
#define UM_OUTPUT_HTML_TABLES_H

#include "analyze/base/json_writer.h"
#include "analyze/output/report/report.h"

void add_tables(struct json *out, const struct report *report, const struct view *allocations);

#endif
