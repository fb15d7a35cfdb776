#include "analyze/output/text/diff.h"

#include "analyze/output/report/labels.h"
#include "analyze/output/report/outlook.h"
#include "analyze/output/text/outcomes.h"
#include "analyze/output/text/table.h"
#include "analyze/symbols/shorten.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_SHOWN = 20, SETTING_WIDTH = 40 };

static void add_difference(struct buffer *out, enum metric metric, uint64_t before,
                           uint64_t after) {
    buffer_printf(out, "%s%s",
                  after > before   ? "+"
                  : after < before ? "-"
                                   : "",
                  value_text(metric, after > before ? after - before : before - after).text);
}

static void add_change(struct buffer *out, const struct metrics metrics[SIDE_COUNT],
                       enum metric metric) {
    if (is_measured(&metrics[SIDE_BASE], metric) && is_measured(&metrics[SIDE_NEW], metric))
        add_difference(out, metric, metrics[SIDE_BASE].value[metric],
                       metrics[SIDE_NEW].value[metric]);
    else
        buffer_add(out, "-");
}

static void add_row(struct text_table *table, const char *label, const char *status,
                    enum style style, const struct metrics metrics[SIDE_COUNT],
                    const enum metric *shown, size_t count) {
    table_begin_row(table, 0, style);
    table_add_cell(table, label);
    table_add_cell(table, status);
    for (size_t i = 0; i < count; i++) {
        struct buffer change = {0};
        add_change(&change, metrics, shown[i]);
        table_add_cell(table, metric_text(&metrics[SIDE_NEW], shown[i]).text);
        table_add_cell(table, change.data);
        buffer_finish(&change);
    }
}

static bool has_time_in_place(const struct diff *diff) {
    for (size_t i = 0; i < diff->comparison.rows.count; i++) {
        const struct metrics *const sides = diff->comparison.rows.items[i].metrics;
        if (sides[SIDE_BASE].value[METRIC_IN_PLACE_NS] + sides[SIDE_NEW].value[METRIC_IN_PLACE_NS] >
            0)
            return true;
    }
    return false;
}

static void write_changes(FILE *out, const struct diff *diff) {
    const struct report *const latest = diff->reports[SIDE_NEW];
    const struct metrics totals[SIDE_COUNT] = {*totals_of(diff, SIDE_BASE),
                                               *totals_of(diff, SIDE_NEW)};
    enum metric shown[8];
    size_t count = 0;
    const uint32_t times = latest->view.times | diff->reports[SIDE_BASE]->view.times;
    if (times & KERNEL_TIMES)
        shown[count++] = METRIC_GPU_TIME_NS;
    if (times & REGION_TIMES)
        shown[count++] = METRIC_WALL_NS;
    shown[count++] = METRIC_HTOD_BYTES;
    shown[count++] = METRIC_DTOH_BYTES;
    shown[count++] =
        (totals[SIDE_BASE].measured | totals[SIDE_NEW].measured) >> METRIC_GPU_STALL_NS & 1
            ? METRIC_GPU_STALL_NS
            : METRIC_COPY_NS;
    const enum metric sort = latest->view.options.sort;
    if (totals[SIDE_BASE].value[METRIC_DTOD_BYTES] || totals[SIDE_NEW].value[METRIC_DTOD_BYTES])
        shown[count++] = METRIC_DTOD_BYTES;
    if (has_time_in_place(diff))
        shown[count++] = METRIC_IN_PLACE_NS;
    uint32_t columns = 0;
    for (size_t i = 0; i < count; i++)
        columns |= 1U << shown[i];
    if (sort < METRIC_COUNT && !(columns >> sort & 1)) {
        shown[count++] = sort;
        columns |= 1U << sort;
    }

    struct text_table table = {0};
    table_add_names(&table, "NAME");
    table_add_figures(&table, "STATUS", 0);
    for (size_t i = 0; i < count; i++) {
        table_add_figures(&table, metric_header(shown[i]), 2 * (unsigned)i);
        table_add_figures(&table, "CHANGE", i > 0 ? 2 * (unsigned)i + 1 : 0);
    }
    const size_t limit = latest->presentation.top ? latest->presentation.top : ROWS_SHOWN;
    struct metrics rest[SIDE_COUNT] = {0};
    size_t hidden = 0;
    struct buffer label = {0};
    for (size_t i = 0; i < diff->comparison.rows.count; i++) {
        const struct compared_row *const row = &diff->comparison.rows.items[i];
        if (change_of(row, columns) == CHANGE_NONE || table.rows.count == limit) {
            metrics_add(&rest[SIDE_BASE], &row->metrics[SIDE_BASE]);
            metrics_add(&rest[SIDE_NEW], &row->metrics[SIDE_NEW]);
            hidden++;
            continue;
        }
        const enum run_side side = row->is_in[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
        const struct row_key key = view_key(&diff->reports[side]->view, row->row[side]);
        buffer_truncate(&label, 0);
        buffer_add_labels(&label, &diff->reports[side]->view, &key, 0,
                          &diff->reports[side]->presentation);
        add_row(&table, label.data, change_name(change_of(row, columns)), STYLE_PLAIN, row->metrics,
                shown, count);
    }
    buffer_truncate(&label, 0);
    buffer_printf(&label, "(%zu %s)", hidden, table.rows.count == limit ? "more" : "unchanged");
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        rest[side].measured &= ~(uint32_t)(REGION_TIMES | ARRAY_TIME);
    if (hidden > 0)
        add_row(&table, label.data, "", STYLE_DIM, rest, shown, count);
    add_row(&table, "(total)", "", STYLE_BOLD, totals, shown, count);
    table_write(out, &table, &latest->presentation);
    buffer_finish(&label);
}

static void write_settings(FILE *out, const struct diff *diff, enum table table) {
    const struct changed_settings changes = changed_settings(diff, table);
    for (size_t i = 0; i < changes.all.count; i++) {
        const struct changed_setting *const change = &changes.all.items[i];
        struct buffer line = {0};
        buffer_add_short(&line, change->key, SETTING_WIDTH);
        for (enum run_side side = 0; side < SIDE_COUNT; side++) {
            buffer_add(&line, side == SIDE_BASE ? ": " : " -> ");
            buffer_add_short(&line, change->value[side] ? change->value[side] : "(absent)",
                             SETTING_WIDTH);
        }
        write_wrapped(out, &diff->reports[SIDE_NEW]->presentation, STYLE_PLAIN, "changed ",
                      line.data);
        buffer_finish(&line);
    }
    free(changes.all.items);
}

static void write_verdict(FILE *out, const struct diff *diff, const struct threshold *threshold) {
    const enum verdict verdict = gate_verdict(&diff->gate, threshold);
    const enum metric metric = threshold->metric;
    struct buffer line = {0};
    buffer_add(&line, limited_name(metric));
    if (verdict == VERDICT_UNKNOWN) {
        buffer_printf(&line, " cannot be checked: %s.", gate_doubt(&diff->gate, metric));
    } else {
        const enum metric like = metric == RUN_DURATION ? METRIC_WALL_NS : metric;
        const uint64_t before = gate_figure(&diff->gate, SIDE_BASE, metric);
        const uint64_t after = gate_figure(&diff->gate, SIDE_NEW, metric);
        buffer_printf(&line, " went from %s to %s (", value_text(like, before).text,
                      value_text(like, after).text);
        add_difference(&line, like, before, after);
        buffer_printf(&line, "), %s the limit of %s.", verdict_name(verdict), threshold->text);
    }
    static const char *const prefixes[] = {"ok:   ", "FAIL: ", "UNKNOWN: "};
    write_wrapped(out, &diff->reports[SIDE_NEW]->presentation,
                  verdict == VERDICT_WITHIN ? STYLE_PLAIN : STYLE_WARNING, prefixes[verdict],
                  line.data);
    buffer_finish(&line);
}

void write_diff_text(FILE *out, const struct diff *diff) {
    const struct presentation *const presentation = &diff->reports[SIDE_NEW]->presentation;
    write_time_changes(out, diff);
    fputc('\n', out);
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        const char *const prefix = side == SIDE_BASE ? "base: " : "new:  ";
        struct buffer line = {0};
        buffer_add_run_line(&line, diff->reports[side], presentation->width - strlen(prefix));
        write_wrapped(out, presentation, STYLE_BOLD, prefix, line.data);
        buffer_truncate(&line, 0);
        buffer_add_outlook(&line, diff->reports[side], &diff->findings[side]);
        write_wrapped(out, presentation, STYLE_PLAIN, "      ", buffer_string(&line));
        write_notes(out, presentation, &diff->reports[side]->coverage, false);
        buffer_finish(&line);
    }
    if (diff->gate.mismatch.size > 0)
        write_wrapped(out, presentation, STYLE_WARNING,
                      "! not comparable: ", diff->gate.mismatch.data);
    write_settings(out, diff, TABLE_METADATA);
    write_settings(out, diff, TABLE_PROPERTIES);
    write_outcomes(out, diff);
    fputc('\n', out);
    write_changes(out, diff);
    if (diff->threshold_count > 0)
        fputc('\n', out);
    for (size_t i = 0; i < diff->threshold_count; i++)
        write_verdict(out, diff, &diff->thresholds[i]);
}
