#include "analyze/diff/gate.h"

#include "lib/format/number_list.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { STATUS_COUNT = 256 };

/* Which processes ran, among the selected ranks. */
struct lineup {
    VECTOR(uint32_t) ranks; /* ascending */
    uint64_t job_size;      /* 0 where unknown */
    uint64_t processes;     /* that used CUDA */
    bool has_copies;        /* an older summary counted some process twice */
    uint64_t failures[STATUS_COUNT];
};

static void lineup_init(struct lineup *lineup, const struct view *view) {
    *lineup = (struct lineup){0};
    for (size_t i = 0; i < view->run->processes.count; i++) {
        const uint32_t id = view->run->processes.items[i];
        const struct process *const key = profile_key(view->profile, TABLE_PROCESSES, id);
        if (view->options.filters.ranks &&
            !um_number_list_holds(view->options.filters.ranks, key->rank))
            continue;
        struct process_values values;
        profile_values(view->profile, TABLE_PROCESSES, id, &values);
        if (lineup->ranks.count == 0 || lineup->ranks.items[lineup->ranks.count - 1] != key->rank)
            VECTOR_PUSH(&lineup->ranks, key->rank);
        lineup->job_size = MAX(lineup->job_size, MAX(values.ranks, !key->is_ranked));
        lineup->processes += values.measured != 0;
        lineup->has_copies |= values.measured && values.copies > 1;
        lineup->failures[values.exit_status % STATUS_COUNT] += values.exit_status != 0;
    }
}

static void compare_lineups(const struct lineup *base, const struct lineup *changed,
                            struct buffer *why) {
    const bool knows_sizes = base->job_size > 0 && changed->job_size > 0;
    const bool has_same_ranks =
        base->ranks.count == changed->ranks.count &&
        (base->ranks.count == 0 || memcmp(base->ranks.items, changed->ranks.items,
                                          base->ranks.count * sizeof(uint32_t)) == 0);
    /* Without ranks, the number of processes can vary by chance, as when only some of a pool's
     * workers get work. */
    const bool is_ranked = base->job_size > 1 || base->ranks.count > 1;
    uint32_t status = 1;
    while (status < STATUS_COUNT &&
           (is_ranked ? base->failures[status] == changed->failures[status]
                      : !base->failures[status] == !changed->failures[status]))
        status++;
    if (knows_sizes && base->job_size != changed->job_size)
        buffer_printf(why,
                      "the numbers of ranks differ: %" PRIu64 " in the base and %" PRIu64
                      " in the new run",
                      base->job_size, changed->job_size);
    else if (!has_same_ranks)
        buffer_printf(why,
                      "the runs recorded different ranks (%zu in the base and %zu in the new run); "
                      "give --rank",
                      base->ranks.count, changed->ranks.count);
    else if (status < STATUS_COUNT)
        buffer_printf(
            why,
            "the exit statuses differ: processes that exited with status %u number %" PRIu64
            " in the base and %" PRIu64 " in the new run",
            status, base->failures[status], changed->failures[status]);
    else if (is_ranked && changed->processes < base->processes)
        buffer_printf(
            why, "the base counts more processes than the new run (%" PRIu64 " and %" PRIu64 ")",
            base->processes, changed->processes);
    else if (base->has_copies)
        buffer_add(why, "the base counts some process twice; make its summary again");
}

static void compare_runs(const struct gate_side sides[SIDE_COUNT], struct buffer *why) {
    const size_t base_runs = sides[SIDE_BASE].coverage->runs,
                 new_runs = sides[SIDE_NEW].coverage->runs;
    if (base_runs != new_runs) {
        buffer_printf(why,
                      "the numbers of runs differ: %zu in the base and %zu on the new side; "
                      "give --run latest, or a folder for each run",
                      base_runs, new_runs);
        return;
    }
    struct lineup lineups[SIDE_COUNT];
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        lineup_init(&lineups[side], sides[side].view);
    compare_lineups(&lineups[SIDE_BASE], &lineups[SIDE_NEW], why);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        free(lineups[side].ranks.items);
}

static void compare_windows(const struct run_window *base, const struct run_window *changed,
                            struct buffer *why) {
    if (run_windows_are_alike(base, changed))
        return;
    buffer_add(why, "the windows differ: the base recorded ");
    buffer_add_window_choice(why, base);
    buffer_add(why, ", and the new run ");
    buffer_add_window_choice(why, changed);
}

/* Whether the filters select any traffic or any code that ran, in whichever allocation. */
static bool has_selected_code(const struct view *view) {
    bool has_any = view->has_selected_code;
    for (size_t i = 0; !has_any && i < view->cells.count; i++) {
        const struct metrics metrics = view_cell_metrics(view, i);
        has_any = metrics_have_traffic(&metrics);
    }
    return has_any;
}

static bool has_selected_allocation(const struct view *view) {
    const struct selection selection = {view->profile, view->run, view->options.filters, {0}, {0}};
    for (uint32_t id = 1; id <= profile_count(view->profile, TABLE_ALLOCATIONS); id++) {
        if (selection_has_allocation(&selection, id))
            return true;
    }
    return false;
}

static bool filters_match(const struct view *view) {
    const struct filters *const filters = &view->options.filters;
    const bool selects_code =
        filters->region || filters->kernel || filters->devices || filters_limit_time(filters);
    return (!selects_code || has_selected_code(view)) &&
           (!filters->allocation || has_selected_allocation(view));
}

static void check_filters(const struct gate_side sides[SIDE_COUNT], struct buffer *why) {
    const bool in_base = filters_match(sides[SIDE_BASE].view);
    const bool in_new = filters_match(sides[SIDE_NEW].view);
    if (in_base && in_new)
        return;
    buffer_printf(why, "nothing in %s matches ",
                  in_base  ? "the new run"
                  : in_new ? "the base"
                           : "either run");
    buffer_add_filters(why, &sides[SIDE_NEW].view->options.filters);
}

void gate_init(struct gate *gate, struct gate_side base, struct gate_side changed) {
    *gate = (struct gate){.sides = {base, changed}};
    compare_windows(&base.view->run->window, &changed.view->run->window, &gate->mismatch);
    if (gate->mismatch.size == 0)
        compare_runs(gate->sides, &gate->mismatch);
    if (gate->mismatch.size == 0)
        check_filters(gate->sides, &gate->mismatch);
}

void gate_finish(struct gate *gate) {
    buffer_finish(&gate->mismatch);
}

/* A rank that used CUDA but did not measure the metric makes the total too low. */
static bool is_measured_throughout(const struct view *view, enum metric metric) {
    if (metric == RUN_DURATION || !is_traffic_metric(metric))
        return metric == RUN_DURATION || view->run->measured_times >> metric & 1;
    for (size_t i = 0; i < view->run->processes.count; i++) {
        struct process_values values;
        profile_values(view->profile, TABLE_PROCESSES, view->run->processes.items[i], &values);
        if (values.features & UM_FEATURE_CONTEXT && !(values.measured >> metric & 1))
            return false;
    }
    return is_measured(&view->totals, metric);
}

/* A filter that selects only system memory can leave a metric unmeasured, although the run measured
 * it elsewhere. */
static bool is_measured_in_selection(const struct view *view, enum metric metric) {
    bool is_any = view->cells.count == 0 || !view->options.filters.allocation;
    for (size_t i = 0; !is_any && i < view->cells.count; i++) {
        const struct metrics metrics = view_cell_metrics(view, i);
        is_any = is_measured(&metrics, metric);
    }
    return is_any;
}

static bool lacks_addresses(const struct view *view, enum metric metric) {
    const uint32_t migrations =
        1U << UM_COUNTER_HTOD | 1U << UM_COUNTER_DTOH | 1U << UM_COUNTER_DTOD;
    return !(view->run->features & UM_FEATURE_ADDRESSES) &&
           metrics_of_counters(migrations, true) >> metric & 1;
}

uint64_t gate_figure(const struct gate *gate, enum run_side side, enum metric metric) {
    const struct view *const view = gate->sides[side].view;
    return metric == RUN_DURATION       ? view->run->duration_ns
           : REGION_TIMES >> metric & 1 ? view->outermost.value[metric]
                                        : view->totals.value[metric];
}

static const char *why_time_is_unselectable(const struct gate *gate, enum metric metric) {
    const struct filters *const filters = &gate->sides[SIDE_BASE].view->options.filters;
    if (metric == RUN_DURATION)
        return filters_dimensions(filters) & ~DIMENSION(RANK) || filters_limit_time(filters)
                   ? "only --rank can select a part of the run's length; for a region, limit "
                     "wall_ns"
                   : NULL;
    if (filters->allocation)
        return "times belong to no array, so --allocation cannot select them";
    if (KERNEL_TIMES >> metric & 1)
        return NULL;
    if (filters->kernel || filters->devices)
        return "a region's time belongs to no kernel or GPU; select it with --region alone";
    const bool has_regions = gate_figure(gate, SIDE_BASE, METRIC_ENTRIES) > 0 &&
                             gate_figure(gate, SIDE_NEW, METRIC_ENTRIES) > 0;
    return has_regions ? NULL : "a run has no regions";
}

const char *gate_unselectable(const struct gate *gate, enum metric metric) {
    const struct view *const base = gate->sides[SIDE_BASE].view;
    const struct view *const changed = gate->sides[SIDE_NEW].view;
    const struct filters *const filters = &base->options.filters;
    if (metric == RUN_DURATION || is_code_time(metric))
        return why_time_is_unselectable(gate, metric);
    if (metric == METRIC_IN_PLACE_NS)
        return base->has_one_allocation && changed->has_one_allocation
                   ? NULL
                   : "it has no sum over arrays; select one with --allocation, or limit "
                     "gpu_time_ns";
    if (filters->devices && metric == METRIC_CPU_FAULTS)
        return "CPU faults belong to no GPU, so --device cannot select them";
    if (filters->kernel && metric == METRIC_CPU_FAULTS)
        return "CPU faults belong to no kernel, so --kernel cannot select them";
    if (filters->kernel && metric == METRIC_USER_PREFETCH_BYTES)
        return "prefetches belong to no kernel, so --kernel cannot select them";
    /* Only the evictions among moves to the host belong to a kernel. */
    if (filters->kernel && (metric == METRIC_DTOH_BYTES || metric == METRIC_DTOH_COUNT) &&
        base->totals.value[metric] == 0 && changed->totals.value[metric] == 0)
        return "what the host takes back belongs to no kernel, so --kernel cannot select it; for "
               "a kernel's evictions, limit bytes_by_cause.eviction";
    for (enum run_side side = 0; filters->allocation && side < SIDE_COUNT; side++) {
        const struct view *const view = gate->sides[side].view;
        if (view->totals.value[metric] == 0 && lacks_addresses(view, metric))
            return "a run's migrations have no addresses, so --allocation cannot select them";
        if (!is_measured_in_selection(view, metric))
            return "it was not measured in the memory that --allocation selects";
    }
    return NULL;
}

const char *gate_doubt(const struct gate *gate, enum metric metric) {
    const struct gate_side *const base = &gate->sides[SIDE_BASE], *const changed =
                                                                      &gate->sides[SIDE_NEW];
    if (!base->coverage->is_complete || !changed->coverage->is_complete)
        return "the data is incomplete";
    if (!is_measured_throughout(base->view, metric) ||
        !is_measured_throughout(changed->view, metric))
        return "it was not measured throughout both runs";
    return gate->mismatch.data ? gate->mismatch.data : gate_unselectable(gate, metric);
}

enum verdict gate_verdict(const struct gate *gate, const struct threshold *threshold) {
    const enum metric metric = threshold->metric;
    if (gate_doubt(gate, metric))
        return VERDICT_UNKNOWN;
    return threshold_is_passed(threshold, gate_figure(gate, SIDE_BASE, metric),
                               gate_figure(gate, SIDE_NEW, metric))
               ? VERDICT_ABOVE
               : VERDICT_WITHIN;
}
