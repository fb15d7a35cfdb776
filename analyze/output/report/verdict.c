/* A run is worth fixing if its worst process would gain enough. Time counts from each process's
 * first GPU work, since CUDA's start-up can be far longer than the work itself.
 *
 * Calling a run clear needs more than a small saving. A log records faults and not accesses, so
 * little traffic is good news only where traffic would have left records. */
#include "analyze/output/report/verdict.h"

/* Percentages of a process's time. A run with notable faults or traffic is not called clear, even
 * if no fix is known. */
enum { WORTH_FIXING_PERCENT = 1, NOTABLE_FAULTS_PERCENT = 2, NOTABLE_TRAFFIC_PERCENT = 10 };

/* A run is not called clear if the kernels' time, weighted by the share of their arrays on the
 * host or on another GPU, reaches this percentage. Flags and message buffers count too. */
enum { NOTABLE_EXPOSURE_PERCENT = 20 };

/* Samples are estimates, so an array on the GPU can show this much of itself on the host. */
enum { STRAY_HOST_PERCENT = 10 };

/* What the processes have in common. */
struct survey {
    uint64_t curable_ns;
    uint64_t measured;   /* by all that measured anything */
    uint64_t traits;     /* of any */
    bool loses_in_place; /* some process may lose much time to use in place */
    bool uses_peers;
    bool has_failure;
    bool lacks_burdens; /* some come from a summary of an earlier release */
};

static struct process_values values_at(const struct report *report, size_t index) {
    struct process_values values;
    profile_values(report->profile, TABLE_PROCESSES, report->run.processes.items[index], &values);
    return values;
}

static struct survey survey_processes(const struct report *report) {
    struct survey survey = {.measured = UINT64_MAX};
    for (size_t i = 0; i < report->run.processes.count; i++) {
        const struct process_values values = values_at(report, i);
        survey.has_failure |= values.exit_status != 0;
        if (!values.measured)
            continue;
        survey.curable_ns += values.curable_ns;
        survey.measured &= values.measured;
        survey.traits |= values.traits;
        survey.loses_in_place |=
            percent_of(values.in_place_ns, values.working_ns) >= NOTABLE_FAULTS_PERCENT ||
            percent_of(values.exposed_ns, values.working_ns) >= NOTABLE_EXPOSURE_PERCENT;
        survey.uses_peers |=
            percent_of(values.peer_ns, values.working_ns) >= NOTABLE_EXPOSURE_PERCENT;
        survey.lacks_burdens |= !(values.traits & PROCESS_HAS_BURDEN);
    }
    return survey;
}

static bool may_use_host_memory(const struct report *report) {
    for (uint32_t id = 1; id <= profile_count(report->profile, TABLE_ALLOCATIONS); id++) {
        const struct allocation *const key = profile_key(report->profile, TABLE_ALLOCATIONS, id);
        if (key->kind != KIND_SYSTEM)
            continue;
        const uint64_t sampled = fact_sum(&report->facts, id, FACT_SAMPLED_BUSY).bytes;
        if (sampled == 0 ||
            percent_of(fact_sum(&report->facts, id, FACT_SAMPLED_BUSY_ON_HOST).bytes, sampled) >
                STRAY_HOST_PERCENT)
            return true;
    }
    return false;
}

/* Whether some remedy might still gain much. Known savings are small at this point, but one for use
 * in place may be underestimated. */
static bool is_remedy_left(const struct findings *findings) {
    for (size_t i = 0; i < findings->problems.count; i++) {
        const struct claim *const claim = &findings->problems.items[i].claim;
        if (claim->plan.count > 0 &&
            (!claim->saving.is_known || claim->situation.trouble == TROUBLE_REMOTE))
            return true;
    }
    return false;
}

/* Why the figures do not stand for a whole, healthy run; NULL if they do. */
static const char *doubt_about_run(const struct report *report, const struct findings *findings,
                                   const struct survey *survey) {
    if (!report->coverage.is_complete)
        return "the data is incomplete";
    if (report->run.window.has_unmeasured_process)
        return report->run.window.openings == 0 ? "the window never opened"
               : report->run.measured           ? "some processes measured nothing in the window"
                                                : "nothing was measured in the window";
    if (filters_are_set(&report->view.options.filters))
        return "this is only a part of the run";
    if (survey->has_failure)
        return "the program failed";
    if (survey->lacks_burdens)
        return "the summary is from an earlier release; make it again from its logs";
    if (!(survey->traits & PROCESS_RAN_KERNEL))
        return "no kernel was seen to run";
    if (report->run.window.is_silent)
        return "no Unified Memory record came, so nothing shows that the counters worked in the "
               "window";
    if (findings->has_unknown_saving)
        return is_remedy_left(findings) ? "not all that could be saved is known"
                                        : "some traffic remains, and no safe remedy is left for it";
    return NULL;
}

/* For a log that does not show what kernels were passed. */
static const char *unseen_use_in_place(const struct report *report, const struct survey *survey) {
    if (report->run.gpu_reaches_malloc && may_use_host_memory(report))
        return "kernels may have used malloc memory on the host, which leaves no record";
    if (report->view.totals.value[METRIC_REMOTE_MAP_BYTES] > 0)
        return "some memory was mapped in place, where its use leaves no record";
    if (survey->loses_in_place)
        return "kernels may have used pinned memory on the host, which this input does not show. "
               "Record with this release's um-record";
    return NULL;
}

static const char *use_in_place(const struct run *run, const struct findings *findings,
                                const struct survey *survey) {
    if (survey->loses_in_place && is_remedy_left(findings))
        return "kernels were passed arrays that lay on the host (IN PLACE), which may cost more "
               "than the estimate";
    if (survey->loses_in_place)
        return "kernels were passed arrays that lay on the host (IN PLACE). Those may belong "
               "there, so no safe remedy is left";
    if (survey->uses_peers)
        return "kernels were passed arrays that stay on another GPU, where their use leaves no "
               "record. Check the devices in the program's advice. If they are right, no safe "
               "remedy is left";
    if (survey->traits & PROCESS_HAS_UNSCANNED_USE)
        return "some kernels could not be scanned, and may have used large arrays on the host";
    if (run->gpu_reaches_malloc && survey->traits & PROCESS_HAS_UNSEEN_HMM)
        return "kernels were passed malloc memory, and no record shows where it was";
    if (run->features & UM_FEATURE_SMALL_BLOCKS_PASSED)
        return "kernels were passed many malloc blocks that are too small to track, and may lie on "
               "the host. Record with --system-memory-min 16KiB";
    if (misses_many_arrays(run))
        return "many faults fell outside the arrays that kernels were passed, so they may use host "
               "memory unseen";
    return NULL;
}

/* What could have cost time without leaving a record; NULL if nothing could. */
static const char *blind_spot(const struct report *report, const struct findings *findings,
                              const struct survey *survey) {
    const struct run *const run = &report->run;
    if (run->gpu_reaches_malloc &&
        (!(run->features & UM_FEATURE_SYSTEM_MEMORY) || run->features & UM_FEATURE_UNHOOKED_MALLOC))
        return "kernels on this machine can use malloc memory, which was not tracked";
    if (!(survey->measured >> METRIC_GPU_FAULTS & 1))
        return "the GPU's page faults were not recorded";
    if (!(survey->measured >> METRIC_CPU_FAULTS & 1))
        return "the host's page faults were not recorded";
    return run->measured_times & ARRAY_TIME ? use_in_place(run, findings, survey)
                                            : unseen_use_in_place(report, survey);
}

static void take_share(struct judgement *judgement, const struct saving *total, uint64_t part,
                       uint64_t whole, uint64_t span_ns) {
    judgement->likely_ns = prorate(saving_likely_ns(total), part, whole);
    judgement->low_ns = prorate(total->low_ns, part, whole);
    judgement->high_ns =
        MAX(MIN(prorate(total->high_ns, part, whole), span_ns), judgement->likely_ns);
    judgement->span_ns = span_ns;
}

/* The run's saving is shared among the processes by what each one waited. Returns the worst one's
 * share of its time, leaving out what is probably hidden. */
static double find_worst(struct judgement *judgement, const struct report *report,
                         const struct saving *total, const struct survey *survey) {
    double most = -1;
    for (size_t i = 0; i < report->run.processes.count; i++) {
        const struct process_values values = values_at(report, i);
        const uint64_t part = survey->curable_ns ? values.curable_ns : 1;
        const uint64_t whole =
            survey->curable_ns ? survey->curable_ns : report->run.active_processes;
        const double percent =
            percent_of(prorate(saving_likely_ns(total), part, whole), values.working_ns);
        if (!values.measured || percent <= most)
            continue;
        most = percent;
        judgement->worst =
            profile_key(report->profile, TABLE_PROCESSES, report->run.processes.items[i]);
        take_share(judgement, total, part, whole, values.working_ns);
        judgement->is_from_gpu_work = values.traits & PROCESS_HAS_GPU_WORK;
    }
    return most;
}

/* With --region, the span is the regions' wall time or their kernels' time, whichever is longer,
 * since kernels can outlast the region that launched them. */
static double take_mean(struct judgement *judgement, const struct report *report,
                        const struct saving *total) {
    const struct view *const view = &report->view;
    const uint64_t processes = MAX(report->run.active_processes, 1);
    judgement->is_of_region =
        view->options.filters.region && is_measured(&view->outermost, METRIC_WALL_NS);
    const uint64_t all_ns = judgement->is_of_region ? MAX(view->outermost.value[METRIC_WALL_NS],
                                                          view->totals.value[METRIC_GPU_TIME_NS])
                                                    : report->run.active_ns;
    take_share(judgement, total, 1, processes, all_ns / processes);
    return percent_of(saving_likely_ns(total), all_ns);
}

/* Returns whether some process lost enough time that it would be wrong to call it clear. */
static bool weigh_traffic(struct judgement *judgement, const struct report *report) {
    bool is_notable = false;
    for (size_t i = 0; i < report->run.processes.count; i++) {
        const struct process_values values = values_at(report, i);
        const double percent =
            percent_of(MAX(values.traffic_ns, values.fault_ns), values.working_ns);
        judgement->traffic_percent = MAX(judgement->traffic_percent, percent);
        is_notable |= percent >= NOTABLE_TRAFFIC_PERCENT ||
                      percent_of(values.fault_ns, values.working_ns) >= NOTABLE_FAULTS_PERCENT;
    }
    return is_notable;
}

struct judgement judge_run(const struct report *report, const struct findings *findings) {
    const struct survey survey = survey_processes(report);
    struct judgement judgement = {RUN_UNKNOWN};
    const double percent = survey.lacks_burdens || report->view.options.filters.region
                               ? take_mean(&judgement, report, &findings->total)
                               : find_worst(&judgement, report, &findings->total, &survey);
    if (findings->total.is_known && percent >= WORTH_FIXING_PERCENT) {
        judgement.verdict = RUN_WORTH_FIXING;
        return judgement;
    }
    judgement.doubt = doubt_about_run(report, findings, &survey);
    if (judgement.doubt || weigh_traffic(&judgement, report))
        return judgement;
    judgement.doubt = blind_spot(report, findings, &survey);
    judgement.verdict = judgement.doubt ? RUN_UNKNOWN : RUN_CLEAR;
    return judgement;
}

const char *run_verdict_name(enum run_verdict verdict) {
    static const char *const names[] = {
        [RUN_UNKNOWN] = "unknown", [RUN_WORTH_FIXING] = "worth-fixing", [RUN_CLEAR] = "clear"};
    return names[verdict];
}
