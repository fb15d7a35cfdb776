#include "analyze/output/report/diff.h"

#include "analyze/base/failure.h"

#include <stdlib.h>
#include <string.h>

void diff_init(struct diff *diff, const struct report *base, const struct report *changed,
               const struct threshold *thresholds, size_t threshold_count) {
    *diff = (struct diff){
        .reports = {base, changed}, .thresholds = thresholds, .threshold_count = threshold_count};
    gate_init(&diff->gate, (struct gate_side){&base->view, &base->coverage},
              (struct gate_side){&changed->view, &changed->coverage});
    array_pairs_init(&diff->arrays,
                     (const struct fact_index *const[]){&base->facts, &changed->facts});
    comparison_init(&diff->comparison, (const struct view *const[]){&base->view, &changed->view},
                    &diff->arrays);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        findings_init(&diff->findings[side], &diff->reports[side]->view,
                      &diff->reports[side]->facts);
    outcomes_init(&diff->outcomes, &diff->gate, diff->findings, &diff->arrays);
}

void diff_finish(struct diff *diff) {
    outcomes_finish(&diff->outcomes);
    array_pairs_finish(&diff->arrays);
    comparison_finish(&diff->comparison);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        findings_finish(&diff->findings[side]);
    gate_finish(&diff->gate);
}

int diff_status(const struct diff *diff) {
    static const int statuses[] = {0, EXIT_THRESHOLD_PASSED, EXIT_INCOMPLETE};
    enum verdict worst = VERDICT_WITHIN;
    for (size_t i = 0; i < diff->threshold_count; i++)
        worst = MAX(worst, gate_verdict(&diff->gate, &diff->thresholds[i]));
    return statuses[worst];
}

struct changed_settings changed_settings(const struct diff *diff, enum table table) {
    struct changed_settings changes = {0};
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        const struct setting_keys settings = setting_keys_of(diff->reports[side]->profile, table);
        for (size_t i = 0; i < settings.keys.count; i++) {
            const char *const key = settings.keys.items[i];
            const char *const before =
                profile_setting(diff->reports[SIDE_BASE]->profile, table, key);
            const char *const after = profile_setting(diff->reports[SIDE_NEW]->profile, table, key);
            if (side == SIDE_BASE ? !after || strcmp(before, after) != 0 : !before)
                VECTOR_PUSH(&changes.all, (struct changed_setting){key, {before, after}});
        }
        free(settings.keys.items);
    }
    return changes;
}

const char *change_name(enum change change) {
    static const char *const names[] = {"same", "changed", "new", "vanished"};
    return names[change];
}

const char *fate_name(enum fate fate) {
    static const char *const names[] = {"gone", "smaller", "still-there", "unknown"};
    return names[fate];
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {"within", "above", "unknown"};
    return names[verdict];
}
