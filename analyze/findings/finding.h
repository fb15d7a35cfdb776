/* A finding is one class of one array's traffic. A problem is the findings that one edit cures. */
#ifndef UM_FINDINGS_FINDING_H
#define UM_FINDINGS_FINDING_H

#include "analyze/findings/recurrence.h"
#include "analyze/findings/saving.h"
#include "analyze/model/portion.h"

#include <stdlib.h>

/* What a finding and a problem both have. */
struct claim {
    struct situation situation;
    struct plan plan;
    uint64_t bytes; /* migrated */
    struct saving saving;
    struct recurrence recurrence;
    uint64_t cost_ns; /* the stall, or the copy time where that is larger */
    bool has_cost;
};

struct finding {
    struct claim claim;
    uint32_t allocation; /* 0 for one about the run */
    struct traffic_rows rows;
    /* Rows outside --region, used only to name the other half of a trip. */
    struct traffic_rows context;
    struct portion part, host_part; /* as in struct situation */
    uint32_t pool;                  /* the name of the pool that the array is a piece of */
    uint32_t problem;               /* its problem's index, during grouping */
};

struct finding_list {
    VECTOR(struct finding) all;
};

struct problem {
    struct claim claim;
    VECTOR(uint32_t) findings; /* indexes; dragged findings come last */
    uint32_t place;            /* a stack from the user's code to change; 0 where unknown */
};

struct problem_list {
    VECTOR(struct problem) all;
};

static inline void finding_finish(const struct finding *finding) {
    free(finding->rows.all.items);
    free(finding->context.all.items);
}

static inline bool is_dragged(const struct finding *finding) {
    return finding->claim.situation.pattern & IS_DRAGGED;
}

/* The largest saving comes first. */
static inline int claim_compare(const struct claim *a, const struct claim *b) {
    if (saving_likely_ns(&a->saving) != saving_likely_ns(&b->saving))
        return COMPARE(saving_likely_ns(&b->saving), saving_likely_ns(&a->saving));
    if (a->cost_ns != b->cost_ns)
        return COMPARE(b->cost_ns, a->cost_ns);
    return a->situation.trouble != b->situation.trouble
               ? COMPARE(a->situation.trouble, b->situation.trouble)
               : COMPARE(b->bytes, a->bytes);
}

#endif
