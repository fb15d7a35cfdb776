/* Judges thresholds. Missing data never passes as an improvement. */
#ifndef UM_DIFF_GATE_H
#define UM_DIFF_GATE_H

#include "analyze/diff/threshold.h"
#include "analyze/model/view.h"

/* From best to worst. */
enum verdict { VERDICT_WITHIN, VERDICT_ABOVE, VERDICT_UNKNOWN };

struct gate {
    const struct view *base;
    const struct view *changed;
    bool is_complete; /* both runs */
};

/* Why the totals of a metric cannot be compared, or NULL. */
const char *gate_doubt(const struct gate *gate, enum metric metric);
enum verdict gate_verdict(const struct gate *gate, const struct threshold *threshold);

#endif
