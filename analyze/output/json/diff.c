#include "analyze/output/json/diff.h"

#include "analyze/output/json/json.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const side_names[SIDE_COUNT] = {"base", "new"};

static void add_json_sides(struct buffer *out, const struct metrics metrics[SIDE_COUNT],
                           const bool *is_in) {
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        buffer_printf(out, "%s\"%s\": %s", side ? ", " : "", side_names[side],
                      is_in[side] ? "{" : "null");
        if (is_in[side]) {
            json_add_metrics(out, &metrics[side]);
            buffer_add(out, "}");
        }
    }
}

static void add_json_settings(struct buffer *out, const struct diff *diff, enum table table) {
    const struct changed_settings changes = changed_settings(diff, table);
    for (size_t i = 0; i < changes.all.count; i++) {
        buffer_add(out, i > 0 ? ", " : "");
        json_add_string(out, changes.all.items[i].key);
        buffer_add(out, ": {\"base\": ");
        json_add_string(out, changes.all.items[i].value[SIDE_BASE]);
        buffer_add(out, ", \"new\": ");
        json_add_string(out, changes.all.items[i].value[SIDE_NEW]);
        buffer_add(out, "}");
    }
    free(changes.all.items);
}

void write_diff_json(FILE *out, const struct diff *diff) {
    struct buffer text = {0};
    buffer_add(&text, "{\"schema\": 1,\n \"coverage\": {\"base\": ");
    json_add_coverage(&text, &diff->reports[SIDE_BASE]->coverage);
    buffer_add(&text, ", \"new\": ");
    json_add_coverage(&text, &diff->reports[SIDE_NEW]->coverage);
    buffer_add(&text, "},\n \"not_comparable\": ");
    json_add_string(&text, diff->gate.mismatch.data);
    buffer_add(&text, ",\n \"metadata\": {");
    add_json_settings(&text, diff, TABLE_METADATA);
    buffer_add(&text, "},\n \"platform\": {");
    add_json_settings(&text, diff, TABLE_PROPERTIES);
    buffer_printf(&text, "},\n \"duration_ns\": {\"base\": %" PRIu64 ", \"new\": %" PRIu64,
                  diff->reports[SIDE_BASE]->run.duration_ns,
                  diff->reports[SIDE_NEW]->run.duration_ns);
    buffer_add(&text, "},\n \"saving\": {\"base\": ");
    json_add_saving(&text, &diff->findings[SIDE_BASE].total);
    buffer_add(&text, ", \"new\": ");
    json_add_saving(&text, &diff->findings[SIDE_NEW].total);
    buffer_add(&text, "},\n \"totals\": {");
    add_json_sides(
        &text, (const struct metrics[]){*totals_of(diff, SIDE_BASE), *totals_of(diff, SIDE_NEW)},
        (const bool[]){true, true});
    buffer_add(&text, "},\n \"rows\": [");
    for (size_t i = 0; i < diff->comparison.rows.count; i++) {
        const struct compared_row *const row = &diff->comparison.rows.items[i];
        const enum run_side side = row->is_in[SIDE_NEW] ? SIDE_NEW : SIDE_BASE;
        buffer_add(&text, i > 0 ? ",\n  {" : "\n  {");
        json_add_row_key(&text, diff->reports[side], &diff->reports[side]->view, row->row[side]);
        buffer_printf(&text, "\"status\": \"%s\", ", change_name(row));
        add_json_sides(&text, row->metrics, row->is_in);
        buffer_add(&text, "}");
    }
    buffer_add(&text, "],\n \"thresholds\": [");
    for (size_t i = 0; i < diff->threshold_count; i++) {
        const struct threshold *const threshold = &diff->thresholds[i];
        buffer_printf(&text, "%s{\"metric\": \"%s\", \"limit\": ", i > 0 ? ", " : "",
                      metric_name(threshold->metric));
        json_add_string(&text, threshold->text);
        buffer_printf(&text, ", \"verdict\": \"%s\"}",
                      verdict_name(gate_verdict(&diff->gate, threshold)));
    }
    fprintf(out, "%s]}\n", text.data);
    buffer_finish(&text);
}
