#include "analyze/output/text/outcomes.h"

#include "analyze/base/numbers.h"
#include "analyze/output/report/labels.h"
#include "analyze/output/text/rows.h"
#include "analyze/output/text/table.h"
#include "analyze/wording/gains.h"
#include "analyze/wording/story.h"

enum { PROBLEMS_SHOWN = 5, CODE_SHOWN = 2 };

/* "181 ms -> 131 ms (-49.9 ms, -28%)" */
static void add_time_change(struct buffer *out, uint64_t before, uint64_t after) {
    const char sign = after < before ? '-' : '+';
    buffer_printf(out, "%s -> %s", duration_text(before).text, duration_text(after).text);
    if (before > 0 && before != after)
        buffer_printf(out, " (%c%s, %c%.0f%%)", sign, duration_text(distance(before, after)).text,
                      sign, 100 * (double)distance(before, after) / (double)before);
}

static void write_line(FILE *out, const struct diff *diff, enum style style, const char *prefix,
                       struct buffer *line) {
    write_wrapped(out, &diff->reports[SIDE_NEW]->presentation, style, prefix, buffer_string(line));
    buffer_finish(line);
}

static const char *in_all(const struct diff *diff) {
    return diff->reports[SIDE_BASE]->run.active_processes > 1 ? ", all processes together" : "";
}

/* 0 where some process does not tell. */
static uint64_t longest_working_time(const struct report *report) {
    uint64_t longest = 0;
    for (size_t i = 0; i < report->run.processes.count; i++) {
        struct process_values values;
        profile_values(report->profile, TABLE_PROCESSES, report->run.processes.items[i], &values);
        longest = MAX(longest, values.traits & PROCESS_HAS_GPU_WORK ? values.working_ns : 0);
    }
    return longest;
}

static uint64_t prefetch_time(const struct report *report) {
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_CAUSE}, 1);
    uint64_t copy_ns = 0;
    for (size_t row = 0; row < view.rows.count; row++) {
        if (view_key(&view, row).cell.cause == UM_CAUSE_USER_PREFETCH + 1)
            copy_ns = view_metrics(&view, row).value[METRIC_COPY_NS];
    }
    view_finish(&view);
    return copy_ns;
}

static void add_code_change(struct buffer *out, const struct diff *diff,
                            const struct code_comparison *code, const struct compared_row *row,
                            enum metric time) {
    const enum run_side side = row->is_in[SIDE_BASE] ? SIDE_BASE : SIDE_NEW;
    const struct row_key key = view_key(&code->views[side], row->row[side]);
    buffer_add_labels(out, &code->views[side], &key, 0, &diff->reports[SIDE_NEW]->presentation);
    buffer_add(out, " ");
    if (row->is_in[SIDE_NEW])
        add_time_change(out, row->metrics[SIDE_BASE].value[time],
                        row->metrics[SIDE_NEW].value[time]);
    else
        buffer_printf(out, "took %s, and no longer runs",
                      duration_text(row->metrics[SIDE_BASE].value[time]).text);
}

static int64_t growth_of(const struct compared_row *row) {
    return (int64_t)(row->metrics[SIDE_NEW].value[METRIC_GPU_TIME_NS] -
                     row->metrics[SIDE_BASE].value[METRIC_GPU_TIME_NS]);
}

/* Memory that is used in place moves nothing but slows kernels, so bytes alone would call such a
 * change a gain. */
static void warn_of_slower_kernels(FILE *out, const struct diff *diff) {
    const struct code_comparison *const kernels = &diff->outcomes.kernels;
    const uint64_t before = kernels->views[SIDE_BASE].totals.value[METRIC_GPU_TIME_NS];
    const uint64_t after = kernels->views[SIDE_NEW].totals.value[METRIC_GPU_TIME_NS];
    if (after <= before || !has_changed(METRIC_GPU_TIME_NS, before, after))
        return;
    const struct compared_row *worst = kernels->comparison.rows.items;
    for (size_t i = 1; i < kernels->comparison.rows.count; i++)
        worst = growth_of(&kernels->comparison.rows.items[i]) > growth_of(worst)
                    ? &kernels->comparison.rows.items[i]
                    : worst;
    const bool moves_less = metrics_bytes_moved(totals_of(diff, SIDE_NEW)) <
                            metrics_bytes_moved(totals_of(diff, SIDE_BASE));
    struct buffer line = {0};
    buffer_add(&line, moves_less ? "Fewer bytes move, but kernels are slower. Most of all: "
                                 : "Kernels are slower. Most of all: ");
    add_code_change(&line, diff, kernels, worst, METRIC_GPU_TIME_NS);
    write_line(out, diff, STYLE_WARNING, "! ", &line);
}

void write_time_changes(FILE *out, const struct diff *diff) {
    const struct report *const base = diff->reports[SIDE_BASE], *const latest =
                                                                    diff->reports[SIDE_NEW];
    struct buffer line = {0};
    add_time_change(&line, base->run.duration_ns, latest->run.duration_ns);
    if (longest_working_time(base) && longest_working_time(latest) &&
        !filters_limit_time(&base->view.options.filters)) {
        buffer_add(&line, "; since the first GPU work, ");
        add_time_change(&line, longest_working_time(base), longest_working_time(latest));
    }
    write_line(out, diff, STYLE_BOLD, "Run time:    ", &line);

    const struct view *const kernels = diff->outcomes.kernels.views;
    const bool has_times = is_measured(&kernels[SIDE_BASE].totals, METRIC_GPU_TIME_NS) &&
                           is_measured(&kernels[SIDE_NEW].totals, METRIC_GPU_TIME_NS);
    if (has_times)
        add_time_change(&line, kernels[SIDE_BASE].totals.value[METRIC_GPU_TIME_NS],
                        kernels[SIDE_NEW].totals.value[METRIC_GPU_TIME_NS]);
    buffer_add(&line, has_times ? in_all(diff) : "not measured in both runs");
    write_line(out, diff, STYLE_BOLD, "Kernel time: ", &line);

    /* A prefetch takes copies out of a kernel's time, but they still take time. */
    const uint64_t prefetch_ns[SIDE_COUNT] = {prefetch_time(base), prefetch_time(latest)};
    if (has_changed(METRIC_COPY_NS, prefetch_ns[SIDE_BASE], prefetch_ns[SIDE_NEW]) &&
        is_measured(&base->view.totals, METRIC_COPY_NS) &&
        is_measured(&latest->view.totals, METRIC_COPY_NS)) {
        add_time_change(&line, prefetch_ns[SIDE_BASE], prefetch_ns[SIDE_NEW]);
        buffer_printf(&line, " of copying%s", in_all(diff));
        write_line(out, diff, STYLE_PLAIN, "Prefetches:  ", &line);
    }
    if (has_times)
        warn_of_slower_kernels(out, diff);
}

static void write_headline(FILE *out, const struct diff *diff, struct narrator *narrator,
                           const struct problem *problem, const char *prefix) {
    struct story story;
    story_of_problem(&story, narrator, problem);
    buffer_printf(&story.headline, " (%s).", trouble_id(problem->claim.situation.trouble));
    write_line(out, diff, STYLE_BOLD, prefix, &story.headline);
    story_finish(&story);
}

static void write_outcome(FILE *out, const struct diff *diff, struct narrator *narrator,
                          const struct outcome *outcome) {
    static const char *const prefixes[] = {[FATE_GONE] = "Gone: ",
                                           [FATE_SMALLER] = "Smaller: ",
                                           [FATE_STILL_THERE] = "Still there: ",
                                           [FATE_UNKNOWN] = "Cannot tell: "};
    write_headline(out, diff, narrator, outcome->problem, prefixes[outcome->fate]);
    struct buffer line = {0};
    buffer_add_gain(&line, narrator->run, &outcome->problem->claim);
    if (outcome->left.saving.is_known) {
        buffer_add(&line, "; left to save: ");
        buffer_add_saving(&line, &diff->reports[SIDE_NEW]->run, &outcome->left.saving);
    }
    write_line(out, diff, STYLE_PLAIN, "   Predicted: ", &line);
    for (size_t i = 0; i < MIN(outcome->kernels.count, CODE_SHOWN); i++) {
        add_code_change(&line, diff, &diff->outcomes.kernels, outcome->kernels.items[i],
                        METRIC_GPU_TIME_NS);
        buffer_add(&line, in_all(diff));
        write_line(out, diff, STYLE_PLAIN, "   Kernel:    ", &line);
    }
    for (size_t i = 0; i < MIN(outcome->regions.count, CODE_SHOWN); i++) {
        add_code_change(&line, diff, &diff->outcomes.regions, outcome->regions.items[i],
                        METRIC_WALL_NS);
        buffer_add(&line, in_all(diff));
        write_line(out, diff, STYLE_PLAIN, "   Region:    ", &line);
    }
}

static bool is_shown(const struct diff *diff, enum run_side side, const struct problem *problem,
                     size_t shown) {
    const size_t top = diff->reports[SIDE_NEW]->presentation.top;
    return top ? shown < top
               : shown < PROBLEMS_SHOWN &&
                     !problem_is_minor(&diff->findings[side], problem, &diff->reports[side]->view);
}

void write_outcomes(FILE *out, const struct diff *diff) {
    const struct outcomes *const outcomes = &diff->outcomes;
    if (outcomes->all.count + outcomes->new_problems.count == 0)
        return;
    fputc('\n', out);
    struct narrator narrators[SIDE_COUNT];
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        narrator_init(&narrators[side], &diff->findings[side], &diff->reports[side]->view,
                      &diff->reports[side]->facts,
                      name_width(&diff->reports[SIDE_NEW]->presentation, FINDING_NAME_WIDTH));
    size_t shown[SIDE_COUNT] = {0};
    for (size_t i = 0; i < outcomes->all.count; i++) {
        if (!is_shown(diff, SIDE_BASE, outcomes->all.items[i].problem, shown[SIDE_BASE]))
            continue;
        write_outcome(out, diff, &narrators[SIDE_BASE], &outcomes->all.items[i]);
        shown[SIDE_BASE]++;
    }
    struct buffer line = {0};
    for (size_t i = 0; i < outcomes->new_problems.count; i++) {
        const struct problem *const problem = outcomes->new_problems.items[i];
        if (!is_shown(diff, SIDE_NEW, problem, shown[SIDE_NEW]))
            continue;
        write_headline(out, diff, &narrators[SIDE_NEW], problem, "New: ");
        buffer_add_gain(&line, narrators[SIDE_NEW].run, &problem->claim);
        write_line(out, diff, STYLE_PLAIN, "   Predicted: ", &line);
        shown[SIDE_NEW]++;
    }
    const size_t hidden =
        outcomes->all.count + outcomes->new_problems.count - shown[SIDE_BASE] - shown[SIDE_NEW];
    if (hidden > 0)
        buffer_printf(&line, "%zu smaller problem%s not shown; JSON and --top have them.", hidden,
                      hidden > 1 ? "s are" : " is");
    write_line(out, diff, STYLE_DIM, "", &line);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        narrator_finish(&narrators[side]);
}
