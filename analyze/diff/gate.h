/* Judges thresholds. Missing data never passes as an improvement. */
#ifndef UM_DIFF_GATE_H
#define UM_DIFF_GATE_H

#include "analyze/base/buffer.h"
#include "analyze/diff/comparison.h"
#include "analyze/diff/threshold.h"
#include "analyze/model/notes.h"

/* From best to worst. */
enum verdict { VERDICT_WITHIN, VERDICT_ABOVE, VERDICT_UNKNOWN };

struct gate_side {
    const struct view *view;
    const struct coverage *coverage;
};

struct gate {
    struct gate_side sides[SIDE_COUNT];
    struct buffer mismatch; /* why the sides are not like for like; empty where they are */
};

void gate_init(struct gate *gate, struct gate_side base, struct gate_side changed);
void gate_finish(struct gate *gate);

/* The total that a limit is on. For regions it is that of the outermost selected ones. */
uint64_t gate_figure(const struct gate *gate, enum run_side side, enum metric metric);

/* Why the filters would give 0 for a metric whatever the program did, or NULL. */
const char *gate_unselectable(const struct gate *gate, enum metric metric);

/* Why the totals of a metric cannot be compared, or NULL. */
const char *gate_doubt(const struct gate *gate, enum metric metric);
enum verdict gate_verdict(const struct gate *gate, const struct threshold *threshold);

#endif
