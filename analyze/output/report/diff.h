/* What changed between two runs, for the formats that can show it. */
#ifndef UM_OUTPUT_REPORT_DIFF_H
#define UM_OUTPUT_REPORT_DIFF_H

#include "analyze/diff/outcomes.h"
#include "analyze/output/report/report.h"

struct diff {
    const struct report *reports[SIDE_COUNT];
    struct findings findings[SIDE_COUNT];
    struct gate gate;
    struct array_pairs arrays;
    struct comparison comparison;
    struct outcomes outcomes;
    const struct threshold *thresholds;
    size_t threshold_count;
};

struct changed_setting {
    const char *key;
    const char *value[SIDE_COUNT]; /* NULL where absent */
};
struct changed_settings {
    VECTOR(struct changed_setting) all;
};

/* It borrows its arguments. */
void diff_init(struct diff *diff, const struct report *base, const struct report *changed,
               const struct threshold *thresholds, size_t threshold_count);
void diff_finish(struct diff *diff);

/* The exit status that the thresholds give. */
int diff_status(const struct diff *diff);

/* Of TABLE_METADATA or TABLE_PROPERTIES. The caller frees the items. */
struct changed_settings changed_settings(const struct diff *diff, enum table table);

const char *change_name(enum change change);
const char *fate_name(enum fate fate);
const char *verdict_name(enum verdict verdict);

static inline const struct metrics *totals_of(const struct diff *diff, enum run_side side) {
    return &diff->reports[side]->view.totals;
}

#endif
