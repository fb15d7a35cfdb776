#include "analyze/output/report/outlook.h"

#include "analyze/base/units.h"
#include "analyze/output/report/verdict.h"
#include "analyze/wording/gains.h"

/* Explicit copies are said to dwarf migrations from this ratio on. Migrations count as at least
 * NOTABLE_BYTES, so that a few scalars dwarf nothing. */
enum { DWARFING_RATIO = 10, NOTABLE_BYTES = 64 << 10 };

static void add_percent(struct buffer *out, double percent) {
    if (percent < 0.1)
        buffer_add(out, "under 0.1%");
    else if (percent < 1) /* never rounded up to the share that is worth fixing */
        buffer_printf(out, "%.1f%%", MIN(percent, 0.9));
    else
        buffer_printf(out, percent < 10 ? "%.1f%%" : "%.0f%%", percent);
}

static void add_worst(struct buffer *out, const struct run *run, const struct process *worst) {
    if (run->active_processes == run->ranks.count)
        buffer_printf(out, " on rank %u", worst->rank);
    else if (worst->is_ranked)
        buffer_printf(out, " in process %u of rank %u", worst->pid, worst->rank);
    else
        buffer_printf(out, " in process %u", worst->pid);
    buffer_printf(out, ", the worst of %s", grouped_text(run->active_processes).text);
}

static void add_total(struct buffer *out, const struct report *report, const struct saving *total,
                      const struct judgement *judgement) {
    const struct run *const run = &report->run;
    if (!total->is_known || judgement->span_ns == 0 || total->high_ns == 0)
        return;
    buffer_add(out, "All fixes together would save ");
    buffer_add_range(out, judgement->low_ns, judgement->high_ns);
    if (judgement->worst && run->active_processes > 1)
        add_worst(out, run, judgement->worst);
    else
        buffer_add(out, per_process(run));
    if (saving_is_hidden(total)) {
        buffer_add(out, ", but other work probably hides those waits.");
        return;
    }
    buffer_add(out, ": likely ");
    add_percent(out, percent_of(judgement->likely_ns, judgement->span_ns));
    const struct figure span = duration_text(judgement->span_ns);
    if (judgement->is_of_region)
        buffer_printf(out, " of the %s in that region.", span.text);
    else if (filters_limit_time(&report->view.options.filters))
        buffer_add(out, " of that time.");
    else if (run->window.is_set)
        buffer_printf(out, " of the %s in the window.", span.text);
    else if (judgement->is_from_gpu_work)
        buffer_printf(out, " of the %s since the first GPU work.", span.text);
    else
        buffer_add(out, " of the run.");
}

static void add_verdict(struct buffer *out, const struct report *report,
                        const struct judgement *judgement) {
    if (judgement->verdict == RUN_WORTH_FIXING)
        return;
    buffer_start_sentence(out);
    if (judgement->verdict == RUN_CLEAR) {
        buffer_printf(out, "Page faults and migrations are not this %s's problem.",
                      report->run.window.is_set ? "window" : "program");
    } else if (judgement->doubt) {
        buffer_printf(out, "No verdict: %s.", judgement->doubt);
    } else {
        buffer_add(out, is_measured(&report->view.totals, METRIC_GPU_STALL_NS)
                            ? "Page faults and migrations take "
                            : "Migrations take ");
        add_percent(out, judgement->traffic_percent);
        buffer_printf(out,
                      " of the time %s%s, but no safe remedy is left that would "
                      "remove much of that.",
                      report->run.window.is_set ? "in the window" : "since the first GPU work",
                      report->run.active_processes > 1 ? " in the worst process" : "");
    }
}

static void add_explicit_copies(struct buffer *out, const struct report *report) {
    const struct run *const run = &report->run;
    const struct metrics *const totals = &report->view.totals;
    const uint64_t stall_ns = totals->value[METRIC_GPU_STALL_NS];
    const bool are_larger =
        is_measured(totals, METRIC_HTOD_BYTES) &&
        run->explicit_bytes / DWARFING_RATIO > MAX(metrics_bytes_moved(totals), NOTABLE_BYTES) &&
        percent_of(run->explicit_ns, run->active_ns) >= 1;
    const bool hold_stalls = run->explicit_stall_ns > stall_ns / 2;
    if (filters_are_set(&report->view.options.filters) || !(are_larger || hold_stalls))
        return;
    buffer_start_sentence(out);
    buffer_add(out, "Explicit copies (cudaMemcpy) ");
    if (run->explicit_bytes > 0)
        buffer_printf(out, "moved %s%s and ", bytes_text(run->explicit_bytes).text,
                      are_larger ? ", far more than migrations," : "");
    buffer_printf(out, "took %s", duration_text(run->explicit_ns).text);
    if (hold_stalls)
        buffer_printf(out, "; %s of the stall lies inside them",
                      duration_text(run->explicit_stall_ns).text);
    buffer_add(out, ".");
}

void buffer_add_outlook(struct buffer *out, const struct report *report,
                        const struct findings *findings) {
    const struct judgement judgement = judge_run(report, findings);
    add_total(out, report, &findings->total, &judgement);
    add_verdict(out, report, &judgement);
    add_explicit_copies(out, report);
}
