#include "analyze/output/formats.h"

#include "analyze/model/summary.h"

static void write_summary(FILE *out, const struct report *report, void *context) {
    (void)context;
    summary_write(out, report->profile);
}

const struct format summary_format = {
    .name = "summary", .dimensions = SUMMARY_DIMENSIONS, .is_binary = true, .write = write_summary};

const struct format *const formats[] = {
    &text_format,  &json_format,   &csv_format,  &html_format,    &trace_format,
    &pprof_format, &folded_format, &cali_format, &summary_format, NULL};
