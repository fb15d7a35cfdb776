/* Savings in words. */
#ifndef UM_WORDING_GAINS_H
#define UM_WORDING_GAINS_H

#include "analyze/base/buffer.h"
#include "analyze/findings/finding.h"

static inline const char *saving_qualifier(const struct saving *saving) {
    return saving_is_at_most(saving) ? "at most" : "about";
}

/* "about 12 ms", "at most 3 s per rank". The saving must be known. */
void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving);

/* "saves about 12 ms", or what is known in its place. */
void buffer_add_gain(struct buffer *out, const struct run *run, const struct claim *claim);

/* Sentences on how an estimate divides, where one figure would mislead. */
void add_sides_of_saving(struct buffer *out, const struct run *run, const struct saving *saving);

#endif
