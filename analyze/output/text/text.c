/* The default report. */
#include "analyze/base/strings.h"
#include "analyze/output/report/format.h"
#include "analyze/output/report/outlook.h"
#include "analyze/output/text/problems.h"
#include "analyze/output/text/rows.h"
#include "analyze/output/text/tree.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>

enum { METADATA_LINES = 3, SETTING_WIDTH = 40 };

static void write_totals(FILE *out, const struct report *report) {
    const struct metrics *const totals = &report->view.totals;
    struct buffer line = {0};
    if (is_measured(totals, METRIC_HTOD_BYTES))
        buffer_printf(&line, "Moved %s to GPU, %s to host",
                      metric_text(totals, METRIC_HTOD_BYTES).text,
                      metric_text(totals, METRIC_DTOH_BYTES).text);
    else
        buffer_add(&line, "Migrations were not measured");
    if (totals->value[METRIC_DTOD_BYTES] > 0)
        buffer_printf(&line, ", %s between GPUs", metric_text(totals, METRIC_DTOD_BYTES).text);
    if (is_measured(totals, METRIC_GPU_STALL_NS) && totals->value[METRIC_GPU_FAULT_GROUPS] == 0)
        buffer_add(&line, " · no GPU faults");
    else if (is_measured(totals, METRIC_GPU_STALL_NS))
        buffer_printf(&line, " · GPUs stalled on faults %s",
                      metric_text(totals, METRIC_GPU_STALL_NS).text);
    if (totals->value[METRIC_COPY_NS] > totals->value[METRIC_GPU_STALL_NS])
        buffer_printf(&line, " · migrations took %s", metric_text(totals, METRIC_COPY_NS).text);
    if (!report->coverage.is_complete && is_measured(totals, METRIC_HTOD_BYTES))
        buffer_add(&line, " · in what was captured");
    write_wrapped(out, &report->presentation, STYLE_PLAIN, "", line.data);
    buffer_finish(&line);
}

/* Kokkos declares dozens of build settings, which would bury the program's own. */
static bool is_from_kokkos(const struct profile *profile, const char *key) {
    static const char *const plain_keys[] = {"CPU architecture", "GPU architecture",
                                             "compiler_family", "platform"};
    bool is_plain_key = has_prefix(key, "desul ") || has_prefix(key, "mdspan");
    for (size_t i = 0; i < COUNT_OF(plain_keys); i++)
        is_plain_key |= strcmp(key, plain_keys[i]) == 0;
    return has_prefix(key, "KOKKOS_") || has_prefix(key, "Kokkos ") ||
           strcmp(key, "Default Device") == 0 ||
           (is_plain_key && profile_setting(profile, TABLE_METADATA, "Kokkos Version"));
}

static void write_metadata(FILE *out, const struct report *report) {
    const struct setting_keys settings = setting_keys_of(report->profile, TABLE_METADATA);
    struct buffer line = {0};
    size_t hidden = 0;
    for (size_t i = 0; i < settings.keys.count; i++) {
        const char *const key = settings.keys.items[i];
        if (is_from_kokkos(report->profile, key) ||
            line.size > METADATA_LINES * report->presentation.width) {
            hidden++;
            continue;
        }
        buffer_add(&line, line.size ? " · " : "");
        buffer_add_short(&line, key, SETTING_WIDTH);
        buffer_add(&line, "=");
        buffer_add_short(&line, profile_setting(report->profile, TABLE_METADATA, key),
                         SETTING_WIDTH);
    }
    if (hidden > 0 && line.size > 0)
        buffer_printf(&line, " · %zu more in JSON", hidden);
    write_wrapped(out, &report->presentation, STYLE_DIM, "", buffer_string(&line));
    buffer_finish(&line);
    free(settings.keys.items);
}

static void write_text(FILE *out, const struct report *report, void *context) {
    (void)context;
    const struct view *const view = &report->view;
    struct buffer line = {0};
    buffer_add_run_line(&line, report, report->presentation.width);
    write_wrapped(out, &report->presentation, STYLE_BOLD, "", line.data);
    write_totals(out, report);
    struct findings findings;
    findings_init(&findings, view, &report->facts);
    buffer_truncate(&line, 0);
    buffer_add_outlook(&line, report, &findings);
    write_wrapped(out, &report->presentation, STYLE_PLAIN, "", buffer_string(&line));
    buffer_finish(&line);
    write_metadata(out, report);
    write_notes(out, &report->presentation, &report->coverage,
                view_dimensions(&view->options) & (DIMENSION(REGION) | DIMENSION(THREAD)));
    struct report rest = *report;
    rest.presentation.is_crowded =
        write_problems(out, report, &findings) && view->dimensions == DIMENSION(ALLOCATION);

    fputc('\n', out);
    if (view->rows.count == 0)
        write_wrapped(out, &report->presentation, STYLE_PLAIN, "",
                      !is_measured(&view->totals, METRIC_HTOD_BYTES)
                          ? "The traffic is unknown; the notes say why."
                      : filters_dimensions(&view->options.filters)
                          ? "Nothing matches the filters."
                          : "No Unified Memory activity was recorded.");
    else if (view->options.by[0] == BY_REGION)
        write_region_tree(out, report);
    else
        write_rows(out, &rest);
    if (!rest.presentation.is_crowded)
        write_rank_spread(out, report);
    write_residency(out, report);
    findings_finish(&findings);
}

const struct format text_format = {.name = "text", .write = write_text};
