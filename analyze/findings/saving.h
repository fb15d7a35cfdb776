/* The time that a fix would take off the recorded run, summed over its processes. */
#ifndef UM_FINDINGS_SAVING_H
#define UM_FINDINGS_SAVING_H

#include "analyze/advice/plan.h"
#include "analyze/base/buffer.h"
#include "analyze/model/run.h"

struct saving {
    uint64_t gpu_ns, host_ns;
    uint64_t hidden_ns; /* further GPU waits, which other work probably hides */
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

static inline const char *saving_qualifier(const struct saving *saving) {
    return saving_is_at_most(saving) ? "at most" : "about";
}

/* A bound takes in what is hidden, and an estimate leaves it out. */
static inline uint64_t saving_gpu_ns(const struct saving *saving) {
    return saving->gpu_ns + (saving_is_at_most(saving) ? saving->hidden_ns : 0);
}

static inline uint64_t saving_shown_ns(const struct saving *saving) {
    return saving_gpu_ns(saving) + saving->host_ns;
}

/* "about 12 ms", "at most 3 s per rank". The saving must be known. */
void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving);

#endif
