#include "analyze/diff/gate.h"

/* A rank that used CUDA but did not measure the metric makes the total too low. */
static bool is_partly_measured(const struct view *view, enum metric metric) {
    for (size_t i = 0; i < view->run->processes.count; i++) {
        struct process_values values;
        profile_values(view->profile, TABLE_PROCESSES, view->run->processes.items[i], &values);
        if (values.features & UM_FEATURE_CONTEXT && !(values.measured >> metric & 1))
            return true;
    }
    return false;
}

static bool records_some_ranks(const struct view *view) {
    for (size_t i = 0; i < view->run->processes.count; i++) {
        const struct process *const process =
            profile_key(view->profile, TABLE_PROCESSES, view->run->processes.items[i]);
        if (process->recorded_ranks)
            return true;
    }
    return false;
}

static bool have_same_ranks(const struct run *a, const struct run *b) {
    bool is_same = a->ranks.count == b->ranks.count;
    for (size_t i = 0; is_same && i < a->ranks.count; i++)
        is_same = a->ranks.items[i].rank == b->ranks.items[i].rank;
    return is_same;
}

const char *gate_doubt(const struct gate *gate, enum metric metric) {
    const struct view *const base = gate->base;
    const struct view *const changed = gate->changed;
    const uint32_t filtered = filters_dimensions(&changed->options.filters) & ~DIMENSION(RANK);
    if (!gate->is_complete)
        return "the data is incomplete";
    if (!is_measured(&base->totals, metric) || !is_measured(&changed->totals, metric) ||
        is_partly_measured(base, metric) || is_partly_measured(changed, metric))
        return "it was not measured throughout both runs";
    if ((records_some_ranks(base) || records_some_ranks(changed)) &&
        !have_same_ranks(base->run, changed->run))
        return "the runs recorded different ranks; give --rank";
    /* A region that lost all its traffic has no rows, but an allocation always has one. */
    if (filtered && changed->cells.count == 0 &&
        (base->cells.count == 0 || filtered == DIMENSION(ALLOCATION)))
        return "nothing in the new run matches the filters";
    return NULL;
}

enum verdict gate_verdict(const struct gate *gate, const struct threshold *threshold) {
    const enum metric metric = threshold->metric;
    if (gate_doubt(gate, metric))
        return VERDICT_UNKNOWN;
    return threshold_is_passed(threshold, gate->base->totals.value[metric],
                               gate->changed->totals.value[metric])
               ? VERDICT_ABOVE
               : VERDICT_WITHIN;
}
