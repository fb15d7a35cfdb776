/* Savings, and when their traffic happens, in words. */
#ifndef UM_WORDING_GAINS_H
#define UM_WORDING_GAINS_H

#include "analyze/base/buffer.h"
#include "analyze/findings/finding.h"

/* "0.7 to 1.2 s", rounded outwards. */
void buffer_add_range(struct buffer *out, uint64_t low_ns, uint64_t high_ns);

/* " per rank", or nothing for one process. */
const char *per_process(const struct run *run);

/* "8 to 20 ms", "1 to 3 s per rank". The saving must be known. */
void buffer_add_saving(struct buffer *out, const struct run *run, const struct saving *saving);

/* "saves 8 to 20 ms", or what is known in its place. */
void buffer_add_gain(struct buffer *out, const struct run *run, const struct claim *claim);

/* "once, in the first of 201 launches", and what a longer run would lose. It must be known. */
void buffer_add_recurrence(struct buffer *out, const struct run *run, const struct claim *claim);

#endif
