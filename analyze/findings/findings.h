/* What is wrong with a run, what to change and what that would gain. */
#ifndef UM_FINDINGS_FINDINGS_H
#define UM_FINDINGS_FINDINGS_H

#include "analyze/advice/advice.h"
#include "analyze/findings/saving.h"
#include "analyze/model/fact_index.h"
#include "analyze/model/view.h"

/* Findings about one allocation's traffic of one kind overlap. */
enum traffic {
    TRAFFIC_COLD,
    TRAFFIC_BOUNCING,
    TRAFFIC_EVICTED,
    TRAFFIC_BETWEEN_GPUS,
    TRAFFIC_COUNT
};

/* Text has had control characters escaped only where names were shortened. */
struct finding {
    const char *id;
    uint32_t precedence; /* lower is more specific */
    uint32_t allocation; /* may be 0 */
    uint32_t family;     /* its pool, or itself; 0 where the finding spans allocations */
    enum traffic traffic;
    uint32_t variant; /* findings of one rule and one variant have the same remedy */
    enum cure cure;
    struct saving saving;
    uint64_t untold_gpu_ns,
        untold_host_ns; /* of pieces of its pool that are too small to tell of */
    uint64_t cost_ns;
    bool has_cost;
    bool is_always_shown;
    bool is_secondary;      /* an earlier finding explains it, and that advice comes first */
    struct buffer headline; /* one sentence, without its full stop */
    struct buffer evidence; /* further sentences */
    char *quote;            /* "FILE:LINE: the allocating line", or NULL */
    struct advice_text advice;
    struct step *steps;
    size_t step_count;
    struct byte_range *ranges; /* none where it is about all of the allocation */
    size_t range_count;
};

enum { FINDING_NAME_WIDTH = 48 };

struct findings {
    VECTOR(struct finding) all; /* the largest saving first */
    struct saving total;        /* of all the fixes, counting overlaps once */
    bool has_unknown_saving;
};

/* Only allocations that have rows in the view get findings. Names are made printable and shortened
 * to `name_width`, unless that is 0. */
void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts, size_t name_width);
void findings_finish(struct findings *findings);

/* "saves about 12 ms", or what is known in its place. */
void buffer_add_gain(struct buffer *out, const struct run *run, const struct finding *finding);

/* Whether it has under 1% both of the time lost to Unified Memory and of all the savings. */
bool finding_is_minor(const struct findings *findings, const struct finding *finding,
                      const struct view *view);

/* Its sentences of advice, with any that follow the code. */
void buffer_add_advice(struct buffer *out, const struct finding *finding);

#endif
