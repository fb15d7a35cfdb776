/* The default report. */
#include "analyze/base/strings.h"
#include "analyze/output/format.h"
#include "analyze/output/outlook.h"
#include "analyze/output/text_rows.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>

enum { FINDINGS_IN_FULL = 3, FINDINGS_SHOWN = 10, METADATA_LINES = 3, SETTING_WIDTH = 40 };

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
        buffer_printf(&line, " · copies took %s", metric_text(totals, METRIC_COPY_NS).text);
    if (!report->coverage.is_complete && is_measured(totals, METRIC_HTOD_BYTES))
        buffer_add(&line, " · in what was captured");
    write_wrapped(out, &report->presentation, STYLE_PLAIN, "", line.data);
    buffer_finish(&line);
}

/* Kokkos declares dozens of build settings, which would bury the program's own. */
static bool is_from_kokkos(const char *key) {
    return has_prefix(key, "KOKKOS_") || has_prefix(key, "Kokkos ") ||
           strcmp(key, "Default Device") == 0;
}

static void write_metadata(FILE *out, const struct report *report) {
    const struct setting_keys settings = setting_keys_of(report->profile, TABLE_METADATA);
    struct buffer line = {0};
    size_t hidden = 0;
    for (size_t i = 0; i < settings.keys.count; i++) {
        const char *const key = settings.keys.items[i];
        if (is_from_kokkos(key) || line.size > METADATA_LINES * report->presentation.width) {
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

static void write_code(FILE *out, const struct presentation *presentation, const char *code) {
    while (*code) {
        char *const line = copy_text(code, strcspn(code, "\n"));
        write_wrapped(out, presentation, STYLE_CODE, "     ", line);
        code += strlen(line) + 1;
        free(line);
    }
}

static void write_finding(FILE *out, const struct report *report, const struct finding *finding,
                          size_t number, bool is_in_full) {
    const struct presentation *const presentation = &report->presentation;
    struct buffer text = {0};
    char prefix[32];
    snprintf(prefix, sizeof prefix, "%zu. ", number);
    buffer_printf(&text, "%s (%s, ", buffer_string(&finding->headline), finding->id);
    buffer_add_gain(&text, &report->run, finding);
    buffer_add(&text, ").");
    write_wrapped(out, presentation, is_in_full ? STYLE_BOLD : STYLE_PLAIN, prefix, text.data);
    if (is_in_full) {
        write_wrapped(out, presentation, STYLE_PLAIN, "   ", buffer_string(&finding->evidence));
        buffer_truncate(&text, 0);
        buffer_printf(&text, "Try: %s", buffer_string(&finding->advice));
        write_wrapped(out, presentation, STYLE_PLAIN, "   ", text.data);
        write_code(out, presentation, buffer_string(&finding->code));
    }
    buffer_finish(&text);
}

static void write_findings(FILE *out, const struct report *report,
                           const struct findings *findings) {
    const struct presentation *const presentation = &report->presentation;
    const size_t in_full = presentation->top ? presentation->top : FINDINGS_IN_FULL;
    size_t count = 0;
    size_t written_in_full = 0;
    struct map kinds = {0};
    bool follows_full = true;
    for (size_t i = 0; i < findings->all.count; i++) {
        const struct finding *const finding = &findings->all.items[i];
        if (finding_is_minor(findings, finding, &report->view) ||
            ++count > MAX(in_full, FINDINGS_SHOWN))
            continue;
        /* A third finding of one kind says less than the first of another. */
        const bool adds_much =
            !finding->is_secondary && map_get(&kinds, finding->precedence).number < 2;
        const bool is_in_full = written_in_full < in_full && (presentation->top || adds_much);
        map_put_number(&kinds, finding->precedence,
                       map_get(&kinds, finding->precedence).number + is_in_full);
        if (is_in_full || follows_full)
            fputc('\n', out);
        write_finding(out, report, finding, count, is_in_full);
        written_in_full += is_in_full;
        follows_full = is_in_full;
    }
    if (count > written_in_full) {
        char hint[80];
        snprintf(hint, sizeof hint, "--top %zu shows all %zu findings in full.", count, count);
        write_wrapped(out, presentation, STYLE_DIM, "", hint);
    }
    map_finish(&kinds);
}

static void write_text(FILE *out, const struct report *report, void *context) {
    (void)context;
    const struct view *const view = &report->view;
    struct buffer line = {0};
    buffer_add_run_line(&line, report, report->presentation.width);
    write_wrapped(out, &report->presentation, STYLE_BOLD, "", line.data);
    write_totals(out, report);
    struct findings findings;
    findings_init(&findings, view, &report->facts, true);
    buffer_truncate(&line, 0);
    buffer_add_outlook(&line, report, &findings);
    write_wrapped(out, &report->presentation, STYLE_PLAIN, "", buffer_string(&line));
    buffer_finish(&line);
    write_metadata(out, report);
    write_notes(out, &report->presentation, &report->coverage,
                view_dimensions(&view->options) & (DIMENSION(REGION) | DIMENSION(THREAD)));

    fputc('\n', out);
    if (view->rows.count == 0)
        write_wrapped(out, &report->presentation, STYLE_PLAIN, "",
                      filters_dimensions(&view->options.filters)
                          ? "Nothing matches the filters."
                          : "No Unified Memory activity was recorded.");
    else if (view->options.by[0] == BY_REGION)
        write_region_tree(out, report);
    else
        write_rows(out, report);
    write_rank_spread(out, report);
    write_residency(out, report);
    write_findings(out, report, &findings);
    findings_finish(&findings);
}

const struct format text_format = {.name = "text", .write = write_text};
