/* What is wrong with a run, what to change and what that would gain. */
#ifndef UM_FINDINGS_FINDINGS_H
#define UM_FINDINGS_FINDINGS_H

#include "analyze/findings/finding.h"
#include "analyze/findings/shared_gpu.h"
#include "analyze/model/view.h"

struct findings {
    VECTOR(struct finding) all;      /* the largest saving first */
    VECTOR(struct problem) problems; /* in the order to fix them */
    struct platform *platform;
    struct gpu_sharing sharing;
    struct saving total;
    bool has_unknown_saving;
};

/* Only allocations that have rows in the view get findings, and only from inside its --region. */
void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts);
void findings_finish(struct findings *findings);

/* Whether its saving is a small share of all savings or, without a saving, its cost a small share
 * of the time lost to Unified Memory. */
bool problem_is_minor(const struct findings *findings, const struct problem *problem,
                      const struct view *view);

#endif
