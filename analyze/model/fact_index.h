/* A profile's facts, found by allocation. */
#ifndef UM_MODEL_FACT_INDEX_H
#define UM_MODEL_FACT_INDEX_H

#include "analyze/model/profile.h"

struct fact_index {
    const struct profile *profile;
    uint32_t *ids; /* by allocation, then fact */
    size_t count;
};

struct fact_range {
    const uint32_t *ids;
    size_t count;
};

void fact_index_init(struct fact_index *index, const struct profile *profile);
void fact_index_finish(struct fact_index *index);

struct fact_range facts_of(const struct fact_index *index, uint32_t allocation, enum fact fact);
struct tally fact_sum(const struct fact_index *index, uint32_t allocation, enum fact fact);

/* The row with the most bytes, then the highest count, of those that have a count; NULL where there
 * is none. */
const struct fact_key *fact_heaviest(const struct fact_index *index, uint32_t allocation,
                                     enum fact fact);

/* Likewise, leaving out one device unless that is 0. */
const struct fact_key *fact_heaviest_elsewhere(const struct fact_index *index, uint32_t allocation,
                                               enum fact fact, uint32_t device);

/* From samples: shares are averages over sweeps, and movement is net between sweeps. */
struct residency {
    double host_share, gpu_share;
    uint64_t to_gpu_bytes, to_host_bytes;
};
bool residency_of(const struct fact_index *index, uint32_t allocation, struct residency *residency);

#endif
