/* What became of each problem of the base. */
#ifndef UM_DIFF_OUTCOMES_H
#define UM_DIFF_OUTCOMES_H

#include "analyze/diff/gate.h"
#include "analyze/findings/findings.h"

enum fate { FATE_GONE, FATE_SMALLER, FATE_STILL_THERE, FATE_UNKNOWN };

struct outcome {
    const struct problem *problem;
    enum fate fate;
    struct claim left; /* the figures of what remains of it in the new run */
    /* The code behind its traffic, the heaviest first, as rows of the comparisons below. */
    VECTOR(const struct compared_row *) kernels, regions;
};

/* Two runs by one dimension. */
struct code_comparison {
    struct view views[SIDE_COUNT];
    struct comparison comparison;
    struct map rows; /* by the base's id of a kernel or region */
};

struct outcomes {
    VECTOR(struct outcome) all; /* in the order of the base's problems */
    VECTOR(const struct problem *) new_problems;
    struct code_comparison kernels, regions;
};

void outcomes_init(struct outcomes *outcomes, const struct gate *gate,
                   const struct findings findings[SIDE_COUNT], const struct array_pairs *arrays);
void outcomes_finish(struct outcomes *outcomes);

#endif
