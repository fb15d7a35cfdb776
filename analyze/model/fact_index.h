/* A profile's facts, ranges and traffic, found by allocation. */
#ifndef UM_MODEL_FACT_INDEX_H
#define UM_MODEL_FACT_INDEX_H

#include "analyze/model/profile.h"

/* Some rows of one table. It does not own the ids. */
struct row_ids {
    const uint32_t *ids;
    size_t count;
};

struct fact_index {
    const struct profile *profile;
    /* Each has all of its table's ids, by allocation. Traffic then goes by class and pattern. */
    uint32_t *facts, *ranges, *traffic;
    /* Records are missing from the middle of some log, so an event's absence proves nothing. */
    bool has_holes;
};

void fact_index_init(struct fact_index *index, const struct profile *profile);
void fact_index_finish(struct fact_index *index);

/* Of TABLE_FACTS, TABLE_RANGES or TABLE_TRAFFIC. */
struct row_ids rows_of(const struct fact_index *index, enum table table, uint32_t allocation);

struct tally fact_sum(const struct fact_index *index, uint32_t allocation, enum fact fact);

/* The row of a fact with the most bytes, then the highest count; NULL where there is none. */
const struct fact_key *fact_heaviest(const struct fact_index *index, uint32_t allocation,
                                     enum fact fact);

static inline const struct traffic_key *traffic_key_at(const struct profile *profile, uint32_t id) {
    return profile_key(profile, TABLE_TRAFFIC, id);
}

static inline struct tally tally_at(const struct profile *profile, enum table table, uint32_t id) {
    struct tally tally;
    profile_values(profile, table, id, &tally);
    return tally;
}

/* The percentage of the allocation on the host in the samples taken while kernels ran; 0 without
 * any. */
static inline uint64_t busy_percent_on_host(const struct fact_index *index, uint32_t allocation) {
    return prorate(100, fact_sum(index, allocation, FACT_SAMPLED_BUSY_ON_HOST).bytes,
                   fact_sum(index, allocation, FACT_SAMPLED_BUSY).bytes);
}

/* From samples: shares are averages over sweeps, and movement is net between sweeps. */
struct residency {
    double host_share, gpu_share;
    uint64_t to_gpu_bytes, to_host_bytes;
};
bool residency_of(const struct fact_index *index, uint32_t allocation, struct residency *residency);

#endif
