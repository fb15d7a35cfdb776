#include "analyze/output/report/outlook.h"

#include "analyze/base/units.h"

/* Explicit copies dwarf migrations from this ratio on. */
enum { DWARFING_RATIO = 10 };

/* Shares of the run that are worth a word even where no fix is known. */
enum { NOTABLE_FAULTS_PERCENT = 2, NOTABLE_TRAFFIC_PERCENT = 10 };

static double percent_of_run(const struct report *report, uint64_t ns) {
    const struct run *const run = &report->run;
    const struct filters *const filters = &report->view.options.filters;
    const uint64_t until = MIN(filters->to_ns, run->duration_ns);
    const uint64_t span_ns =
        prorate(run->active_ns, until - MIN(until, filters->from_ns), run->duration_ns);
    return MIN(100 * (double)ns / (double)MAX(span_ns, 1), 100);
}

static void add_percent(struct buffer *out, double percent) {
    if (percent < 0.1)
        buffer_add(out, "under 0.1%");
    else
        buffer_printf(out, percent < 10 ? "%.1f%%" : "%.0f%%", percent);
}

static bool is_filtered(const struct report *report) {
    const struct filters *const filters = &report->view.options.filters;
    return filters_dimensions(filters) || filters_limit_time(filters);
}

/* Remote accesses leave no record, and nor may system memory's migrations. */
static bool sees_everything(const struct report *report, const struct findings *findings) {
    return report->coverage.is_complete && !is_filtered(report) && !findings->has_unknown_saving &&
           report->view.totals.value[METRIC_REMOTE_MAP_BYTES] == 0;
}

static void add_verdict(struct buffer *out, const struct report *report,
                        const struct findings *findings) {
    const uint64_t lost = time_lost(&report->view.totals);
    const uint64_t harmless = findings->total.hidden_ns + report->run.explicit_stall_ns;
    const double percent = percent_of_run(report, lost - MIN(lost, harmless));
    struct metrics faulted = report->view.totals;
    faulted.value[METRIC_COPY_NS] -=
        prorate(faulted.value[METRIC_COPY_NS], faulted.value[METRIC_USER_PREFETCH_BYTES],
                metrics_bytes_moved(&faulted));
    const uint64_t by_faults = time_lost(&faulted);
    buffer_start_sentence(out);
    if (percent < NOTABLE_TRAFFIC_PERCENT &&
        percent_of_run(report, by_faults - MIN(by_faults, harmless)) < NOTABLE_FAULTS_PERCENT) {
        buffer_add(out, report->run.is_coherent ? "Page migration" : "Unified Memory");
        buffer_add(out, " is not this program's problem.");
        return;
    }
    buffer_add(out, is_measured(&report->view.totals, METRIC_GPU_STALL_NS)
                        ? "Faults and migrations take "
                        : "Migrations take ");
    add_percent(out, percent);
    buffer_add(out, " of the run, but no fix that umprof knows would remove much of that.");
}

static void add_total(struct buffer *out, const struct report *report,
                      const struct findings *findings) {
    const struct saving *const total = &findings->total;
    if (!total->is_known || report->run.active_ns == 0)
        return;
    if (saving_shown_ns(total) > 0) {
        buffer_add(out, "All fixes together would save ");
        buffer_add_saving(out, &report->run, total);
        buffer_add(out, ", ");
        add_percent(out, percent_of_run(report, saving_shown_ns(total)));
        buffer_add(out, filters_limit_time(&report->view.options.filters) ? " of that time"
                                                                          : " of the run");
        buffer_add(out, saving_is_hidden(total) ? ", and probably less." : ".");
    }
    if (percent_of_run(report, saving_likely_ns(total)) < 1 && sees_everything(report, findings) &&
        report->view.rows.count > 0)
        add_verdict(out, report, findings);
}

static void add_explicit_copies(struct buffer *out, const struct report *report) {
    const struct run *const run = &report->run;
    const struct metrics *const totals = &report->view.totals;
    const uint64_t stall_ns = totals->value[METRIC_GPU_STALL_NS];
    const bool are_larger = is_measured(totals, METRIC_HTOD_BYTES) &&
                            run->explicit_bytes / DWARFING_RATIO > metrics_bytes_moved(totals) &&
                            percent_of_run(report, run->explicit_ns) >= 1;
    const bool hold_stalls = run->explicit_stall_ns > stall_ns / 2;
    if (is_filtered(report) || !(are_larger || hold_stalls))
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
    add_total(out, report, findings);
    add_explicit_copies(out, report);
}
