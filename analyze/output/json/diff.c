#include "analyze/output/json/diff.h"

#include "analyze/output/json/problems.h"
#include "analyze/output/report/verdict.h"

#include <stdlib.h>

static const char *const side_names[SIDE_COUNT] = {"base", "new"};

/* NULL for a side that lacks the row. */
static void add_side(struct json *out, enum run_side side, const struct metrics *metrics) {
    if (!metrics) {
        json_null(out, side_names[side]);
        return;
    }
    json_open_object(out, side_names[side]);
    json_traffic(out, metrics);
    json_times(out, metrics);
    json_close_object(out);
}

static void open_member(struct json *out, const char *key) {
    json_break_line(out, MEMBER_LINE);
    json_open_object(out, key);
}

static void add_comparability(struct json *out, const struct diff *diff) {
    open_member(out, "coverage");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_coverage(out, side_names[side], &diff->reports[side]->coverage);
    json_close_object(out);
    json_break_line(out, MEMBER_LINE);
    const char *why = diff->gate.mismatch.data;
    for (size_t i = 0; !why && i < diff->threshold_count; i++)
        why = gate_unselectable(&diff->gate, diff->thresholds[i].metric);
    json_string(out, "not_comparable", why);
}

static void add_settings(struct json *out, const char *key, const struct diff *diff,
                         enum table table) {
    const struct changed_settings changes = changed_settings(diff, table);
    open_member(out, key);
    for (size_t i = 0; i < changes.all.count; i++) {
        json_open_object(out, changes.all.items[i].key);
        for (enum run_side side = 0; side < SIDE_COUNT; side++)
            json_string(out, side_names[side], changes.all.items[i].value[side]);
        json_close_object(out);
    }
    json_close_object(out);
    free(changes.all.items);
}

static void add_totals(struct json *out, const struct diff *diff) {
    open_member(out, "duration_ns");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_number(out, side_names[side], diff->reports[side]->run.duration_ns);
    json_close_object(out);
    open_member(out, "window");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_window(out, side_names[side], &diff->reports[side]->run.window);
    json_close_object(out);
    open_member(out, "verdict");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_string(
            out, side_names[side],
            run_verdict_name(judge_run(diff->reports[side], &diff->findings[side]).verdict));
    json_close_object(out);
    open_member(out, "saving");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_saving(out, side_names[side], &diff->findings[side].total);
    json_close_object(out);
    open_member(out, "totals");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        add_side(out, side, totals_of(diff, side));
    json_close_object(out);
}

static void add_rows(struct json *out, const struct diff *diff) {
    json_break_line(out, MEMBER_LINE);
    json_open_array(out, "rows");
    for (size_t i = 0; i < diff->comparison.rows.count; i++) {
        const struct compared_row *const row = &diff->comparison.rows.items[i];
        const enum run_side latest = row->is_in[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
        json_break_line(out, ITEM_LINE);
        json_open_object(out, NULL);
        json_row_key(out, diff->reports[latest], row->row[latest]);
        json_string(out, "status", change_name(change_of(row, UINT32_MAX)));
        for (enum run_side side = 0; side < SIDE_COUNT; side++)
            add_side(out, side, row->is_in[side] ? &row->metrics[side] : NULL);
        json_close_object(out);
    }
    json_close_array(out);
}

static void add_times(struct json *out, const struct code_comparison *code,
                      const struct compared_row *row, enum metric time) {
    const struct view *const view = &code->views[SIDE_BASE];
    const struct cell cell = view_key(view, row->row[SIDE_BASE]).cell;
    json_open_object(out, NULL);
    if (time == METRIC_WALL_NS)
        json_region(out, view->profile, cell.region);
    else
        json_string(out, "kernel", profile_string(view->profile, cell.kernel));
    json_open_object(out, metric_name(time));
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        json_number_or_null(out, side_names[side], row->is_in[side],
                            row->metrics[side].value[time]);
    json_close_object(out);
    json_close_object(out);
}

static void add_outcome(struct json *out, const struct diff *diff, const struct outcome *outcome) {
    json_string(out, "status", fate_name(outcome->fate));
    json_saving(out, "remaining", &outcome->left.saving);
    json_open_array(out, "kernels");
    for (size_t i = 0; i < outcome->kernels.count; i++)
        add_times(out, &diff->outcomes.kernels, outcome->kernels.items[i], METRIC_GPU_TIME_NS);
    json_close_array(out);
    json_open_array(out, "regions");
    for (size_t i = 0; i < outcome->regions.count; i++)
        add_times(out, &diff->outcomes.regions, outcome->regions.items[i], METRIC_WALL_NS);
    json_close_array(out);
}

static void open_problem(struct json *out, const struct diff *diff, enum run_side side,
                         const struct problem *problem) {
    json_break_line(out, ITEM_LINE);
    json_open_object(out, NULL);
    json_problem_key(out, diff->reports[side]->profile, &diff->findings[side], problem);
    json_saving(out, "saving", &problem->claim.saving);
}

static void add_problems(struct json *out, const struct diff *diff) {
    const struct outcomes *const outcomes = &diff->outcomes;
    json_break_line(out, MEMBER_LINE);
    json_open_array(out, "problems");
    for (size_t i = 0; i < outcomes->all.count; i++) {
        open_problem(out, diff, SIDE_BASE, outcomes->all.items[i].problem);
        add_outcome(out, diff, &outcomes->all.items[i]);
        json_close_object(out);
    }
    for (size_t i = 0; i < outcomes->new_problems.count; i++) {
        open_problem(out, diff, SIDE_NEW, outcomes->new_problems.items[i]);
        json_string(out, "status", "new");
        json_close_object(out);
    }
    json_close_array(out);
}

static void add_thresholds(struct json *out, const struct diff *diff) {
    json_break_line(out, MEMBER_LINE);
    json_open_array(out, "thresholds");
    for (size_t i = 0; i < diff->threshold_count; i++) {
        const struct threshold *const threshold = &diff->thresholds[i];
        json_open_object(out, NULL);
        json_string(out, "metric", limited_name(threshold->metric));
        json_string(out, "limit", threshold->text);
        json_string(out, "verdict", verdict_name(gate_verdict(&diff->gate, threshold)));
        json_close_object(out);
    }
    json_close_array(out);
}

void write_diff_json(FILE *out, const struct diff *diff) {
    struct json json = {.is_spaced = true};
    json_open_object(&json, NULL);
    json_number(&json, "schema", JSON_SCHEMA);
    add_comparability(&json, diff);
    add_settings(&json, "metadata", diff, TABLE_METADATA);
    add_settings(&json, "platform", diff, TABLE_PROPERTIES);
    add_totals(&json, diff);
    add_problems(&json, diff);
    add_rows(&json, diff);
    add_thresholds(&json, diff);
    json_close_object(&json);
    fprintf(out, "%s\n", json.text.data);
    buffer_finish(&json.text);
}
