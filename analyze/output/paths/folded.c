/* Folded stacks, for flame graphs. */
#include "analyze/base/clean_text.h"
#include "analyze/output/paths/path_tree.h"
#include "analyze/output/report/format.h"

#include <string.h>

static void add_steps(struct buffer *out, const struct path_tree *tree, uint32_t id) {
    if (path_step(tree, id)->parent) {
        add_steps(out, tree, path_step(tree, id)->parent);
        buffer_add(out, ";");
    }
    const size_t start = out->size;
    buffer_add_printable(out, path_name(tree, id));
    for (char *at = out->data + start; (at = strchr(at, ';'));)
        *at = ',';
}

/* flamegraph.pl takes a line that ends in two numbers for a comparison of two runs. */
static void guard_last_word(struct buffer *line) {
    size_t at = line->size;
    while (at > 0 && strchr("0123456789.", line->data[at - 1]))
        at--;
    if (at > 0 && line->data[at - 1] == ' ')
        line->data[at - 1] = '_';
}

static bool check_metric(const struct report *report, struct failure *failure) {
    const enum metric metric = report->view.options.sort;
    if (metric == METRIC_ROUND_TRIPS || (REGION_TIMES | ARRAY_TIME) >> metric & 1)
        return FAIL(failure, "%s do not add up, so a flame graph cannot show them",
                    metric_name(metric));
    const uint32_t by = report->view.dimensions;
    if (is_code_time(metric) && by != DIMENSION(ALLOCATION) &&
        !(by & (DIMENSION(KERNEL) | DIMENSION(REGION))))
        return FAIL(failure, "%s belong to kernels; add kernel to --by", metric_name(metric));
    if (metric == METRIC_COUNT)
        return is_measured(&report->view.totals, METRIC_COPY_NS) ||
               FAIL(failure, "migrations were not measured; choose another metric with --sort");
    return is_measured(&report->view.totals, metric) ||
           FAIL(failure, "%s was not measured; choose another metric with --sort",
                metric_name(metric));
}

static uint64_t value_of(const struct metrics *figures, const struct report *report) {
    const enum metric metric = report->view.options.sort;
    return metric == METRIC_COUNT ? metrics_bytes_moved(figures) : figures->value[metric];
}

static bool is_blank(const struct report *report, struct failure *why) {
    const struct metrics *const totals = &report->view.totals;
    const enum metric metric = report->view.options.sort;
    if (value_of(totals, report) > 0)
        return false;
    struct buffer text = {0};
    buffer_printf(&text, "the flame graph is empty, as %s%s",
                  metric == METRIC_COUNT ? "nothing moved" : metric_name(metric),
                  metric == METRIC_COUNT ? "" : " is 0");
    if (first_nonzero_metric(totals) != METRIC_COUNT)
        buffer_printf(&text, "; try --sort %s", metric_name(first_nonzero_metric(totals)));
    failure_set(why, "%s", text.data);
    buffer_finish(&text);
    return true;
}

static void write_folded(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct path_tree tree;
    struct buffer line = {0};
    path_tree_init(&tree, report, PATHS_OF_NAMES);
    for (uint32_t id = 1; id <= interner_count(&tree.steps) && !ferror(out); id++) {
        const struct metrics *const figures = path_figures(&tree, id);
        if (!figures)
            continue;
        const uint64_t value = value_of(figures, report);
        if (value == 0)
            continue;
        add_steps(&line, &tree, id);
        guard_last_word(&line);
        buffer_add(&line, " ");
        buffer_add_number(&line, value);
        buffer_add(&line, "\n");
        flush_text(out, &line);
    }
    buffer_finish(&line);
    path_tree_finish(&tree);
}

const struct format folded_format = {.name = "folded",
                                     .dimensions = CODE_DIMENSIONS,
                                     .check = check_metric,
                                     .is_blank = is_blank,
                                     .write = write_folded};
