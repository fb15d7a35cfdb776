/* The JSON report. */
#include "analyze/output/json/problems.h"
#include "analyze/output/report/format.h"
#include "analyze/output/report/verdict.h"

#include <stdlib.h>

static void add_spread(struct json *out, const struct view *view, size_t row,
                       const struct metrics *metrics) {
    struct spread spread[METRIC_COUNT];
    view_spread(view, row, spread);
    json_open_object(out, "ranks");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_cause_name(metric) || !is_traffic_metric(metric))
            continue;
        if (!is_measured(metrics, metric)) {
            json_null(out, metric_name(metric));
            continue;
        }
        json_open_object(out, metric_name(metric));
        json_number(out, "min", spread[metric].min);
        buffer_printf(json_value(out, "mean"), "%.17g", spread[metric].mean);
        json_number(out, "max", spread[metric].max);
        json_number(out, "max_rank", spread[metric].max_rank);
        json_close_object(out);
    }
    json_close_object(out);
}

static void add_row(struct json *out, const struct report *report, size_t row) {
    const struct view *const view = &report->view;
    const struct metrics metrics = view_metrics(view, row);
    const struct allocation *const allocation =
        profile_key(report->profile, TABLE_ALLOCATIONS, view_key(view, row).cell.allocation);
    json_open_object(out, NULL);
    json_row_key(out, report, row);
    json_traffic(out, &metrics);
    if (view->has_spread)
        add_spread(out, view, row, &metrics);
    if (allocation)
        json_string(out, "caller", profile_string(report->profile, allocation->caller));
    if (allocation && view->dimensions == DIMENSION(ALLOCATION))
        json_stack(out, "allocation_stack", report->profile, allocation->stack);
    json_times(out, &metrics);
    json_close_object(out);
}

static void add_settings(struct json *out, const char *key, const struct profile *profile,
                         enum table table) {
    const struct setting_keys settings = setting_keys_of(profile, table);
    json_open_object(out, key);
    for (size_t i = 0; i < settings.keys.count; i++)
        json_string(out, settings.keys.items[i],
                    profile_setting(profile, table, settings.keys.items[i]));
    json_close_object(out);
    free(settings.keys.items);
}

static void add_explicit_copies(struct json *out, const struct run *run) {
    const bool is_known = !run->lacks_waits && run->features & UM_FEATURE_OPERATIONS;
    json_open_object(out, "explicit_copies");
    json_number_or_null(out, "bytes",
                        is_known && (run->explicit_bytes > 0 || run->explicit_ns == 0),
                        run->explicit_bytes);
    json_number_or_null(out, "duration_ns", is_known, run->explicit_ns);
    json_number_or_null(out, "gpu_stall_ns", is_known && run->measured >> METRIC_GPU_STALL_NS & 1,
                        run->explicit_stall_ns);
    json_close_object(out);
}

static void add_unpassed_share(struct json *out, const struct run *run) {
    const char *const key = "unpassed_fault_share";
    if (run->scanned_faults == 0)
        json_null(out, key);
    else
        buffer_printf(json_value(out, key), "%.4f",
                      (double)run->unpassed_faults / (double)run->scanned_faults);
}

static void add_overview(struct json *out, const struct report *report,
                         const struct findings *findings) {
    json_break_line(out, MEMBER_LINE);
    json_string(out, "verdict", run_verdict_name(judge_run(report, findings).verdict));
    json_break_line(out, MEMBER_LINE);
    json_coverage(out, "coverage", &report->coverage);
    json_break_line(out, MEMBER_LINE);
    add_settings(out, "metadata", report->profile, TABLE_METADATA);
    json_break_line(out, MEMBER_LINE);
    add_settings(out, "platform", report->profile, TABLE_PROPERTIES);
    json_break_line(out, MEMBER_LINE);
    json_number(out, "duration_ns", report->run.duration_ns);
    json_break_line(out, MEMBER_LINE);
    json_window(out, "window", &report->run.window);
    json_break_line(out, MEMBER_LINE);
    json_saving(out, "saving", &findings->total);
    json_break_line(out, MEMBER_LINE);
    add_explicit_copies(out, &report->run);
    json_break_line(out, MEMBER_LINE);
    add_unpassed_share(out, &report->run);
    json_break_line(out, MEMBER_LINE);
    json_open_object(out, "totals");
    json_traffic(out, &report->view.totals);
    json_times(out, &report->view.totals);
    json_close_object(out);
}

static void write_json(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct findings findings;
    findings_init(&findings, &report->view, &report->facts);
    struct json json = {.is_spaced = true};
    json_open_object(&json, NULL);
    json_number(&json, "schema", JSON_SCHEMA);
    add_overview(&json, report, &findings);

    json_break_line(&json, MEMBER_LINE);
    json_open_array(&json, "rows");
    for (size_t row = 0; row < report->view.rows.count && !ferror(out); row++) {
        json_break_line(&json, ITEM_LINE);
        add_row(&json, report, row);
        flush_text(out, &json.text);
    }
    json_close_array(&json);

    json_write_problems(out, &json, report, &findings);
    json_close_object(&json);
    fprintf(out, "%s\n", json.text.data);
    buffer_finish(&json.text);
    findings_finish(&findings);
}

const struct format json_format = {.name = "json", .write = write_json};
