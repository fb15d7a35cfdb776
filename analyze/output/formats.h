/* The output formats. Each is defined in its own file or folder. */
#ifndef UM_OUTPUT_FORMATS_H
#define UM_OUTPUT_FORMATS_H

#include "analyze/output/report/format.h"

extern const struct format text_format, json_format, csv_format, html_format, trace_format,
    pprof_format, folded_format, cali_format, summary_format;

/* Ends with NULL. */
extern const struct format *const formats[];

#endif
