/* The time that a fix would take off the recorded run, summed over its processes. */
#ifndef UM_FINDINGS_SAVING_H
#define UM_FINDINGS_SAVING_H

#include "analyze/advice/plan.h"
#include "analyze/model/run.h"

struct saving {
    uint64_t gpu_ns, host_ns;
    uint64_t hidden_ns; /* further GPU waits, which other work probably hides */
    uint64_t bound_ns;  /* of a sum: how much of it is "at most" */
    bool is_known;
    bool is_bound; /* "at most" */
};

struct saving saving_of(const struct run *run, const struct tally *involved, enum cure cure);

static inline uint64_t saving_likely_ns(const struct saving *saving) {
    return saving->gpu_ns + saving->host_ns;
}

/* Nothing can be said but a bound that is probably far too high. */
static inline bool saving_is_hidden(const struct saving *saving) {
    return saving_likely_ns(saving) == 0 && saving->hidden_ns > 0;
}

static inline bool saving_is_at_most(const struct saving *saving) {
    return saving->is_bound || saving_is_hidden(saving);
}

/* A bound takes in what is hidden, and an estimate leaves it out. */
static inline uint64_t saving_gpu_ns(const struct saving *saving) {
    return saving->gpu_ns + (saving_is_at_most(saving) ? saving->hidden_ns : 0);
}

static inline uint64_t saving_shown_ns(const struct saving *saving) {
    return saving_gpu_ns(saving) + saving->host_ns;
}

/* The sum is a bound if most of it is. */
void saving_add(struct saving *sum, const struct saving *part);

#endif
