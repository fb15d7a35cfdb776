/* What is wrong with a run, what it cost and what to change. */
#ifndef UM_FINDINGS_FINDINGS_H
#define UM_FINDINGS_FINDINGS_H

#include "analyze/base/buffer.h"
#include "analyze/model/fact_index.h"
#include "analyze/model/view.h"

/* Text has had control characters escaped only where names were shortened. */
struct finding {
    const char *id;
    uint32_t precedence; /* lower is more specific */
    uint32_t allocation; /* may be 0 */
    uint64_t cost_ns;
    bool has_cost;
    bool is_secondary;      /* an earlier finding explains it, and that advice comes first */
    struct buffer headline; /* one sentence, without its full stop */
    struct buffer evidence; /* further sentences */
    struct buffer advice;   /* sentences */
    struct buffer code;     /* lines to paste, each ending in a newline */
};

struct findings {
    VECTOR(struct finding) all; /* the costliest first */
};

/* Only allocations that have rows in the view get findings. */
void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts, bool shortens_names);
void findings_finish(struct findings *findings);

/* Whether it cost under 1% of the time that the view lost to Unified Memory. */
bool finding_is_minor(const struct finding *finding, const struct view *view);

#endif
