/* The time that a fix would take off the recorded run, summed over its processes. */
#ifndef UM_FINDINGS_SAVING_H
#define UM_FINDINGS_SAVING_H

#include "analyze/advice/plan.h"
#include "analyze/findings/traffic_rows.h"
#include "analyze/model/run.h"

struct saving {
    uint64_t gpu_ns, host_ns;
    uint64_t hidden_ns;       /* further GPU waits, which other work probably hides */
    uint64_t low_ns, high_ns; /* of both sides together */
    bool is_known;
};

struct saving saving_of(const struct run *run, const struct tally *involved, enum cure cure);

/* How long a prefetch of the arrays behind some rows of CLASS_IN_PLACE would take. */
uint64_t time_to_move_ns(const struct profile *profile, const struct traffic_rows *rows);

static inline uint64_t saving_likely_ns(const struct saving *saving) {
    return saving->gpu_ns + saving->host_ns;
}

static inline bool saving_is_hidden(const struct saving *saving) {
    return saving_likely_ns(saving) == 0 && saving->hidden_ns > 0;
}

void saving_add(struct saving *sum, const struct saving *part, const struct run *run);

#endif
