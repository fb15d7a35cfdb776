/* A profile's facts, found by allocation. */
#ifndef UM_MODEL_FACT_INDEX_H
#define UM_MODEL_FACT_INDEX_H

#include "analyze/model/profile.h"

struct fact_index {
    const struct profile *profile;
    uint32_t *ids; /* by allocation, then fact */
    size_t count;
    uint32_t *range_ids; /* of TABLE_RANGES, by allocation */
    /* Records are missing from the middle of some log, so that a fact's absence shows nothing. */
    bool has_holes;
};

/* Some rows of TABLE_FACTS, in order of fact. It does not own the ids. */
struct facts {
    const struct profile *profile;
    const uint32_t *ids;
    size_t count;
};

void fact_index_init(struct fact_index *index, const struct profile *profile);
void fact_index_finish(struct fact_index *index);

struct facts facts_of(const struct fact_index *index, uint32_t allocation);
const uint32_t *ranges_of(const struct fact_index *index, uint32_t allocation, size_t *count);
struct facts facts_only(struct facts facts, enum fact fact);
struct tally facts_sum(struct facts facts, enum fact fact);

static inline const struct fact_key *facts_key(struct facts facts, size_t index) {
    return profile_key(facts.profile, TABLE_FACTS, facts.ids[index]);
}

static inline struct tally facts_tally(struct facts facts, size_t index) {
    struct tally tally;
    profile_values(facts.profile, TABLE_FACTS, facts.ids[index], &tally);
    return tally;
}

/* The row with the most bytes, then the highest count, of those that have a count; NULL where there
 * is none. A row whose wait is probably hidden comes last, since a fix there gains little. */
const struct fact_key *facts_heaviest(struct facts facts, enum fact fact);

/* Likewise, leaving out one device unless that is 0. */
const struct fact_key *facts_heaviest_elsewhere(struct facts facts, enum fact fact,
                                                uint32_t device);

/* From samples: shares are averages over sweeps, and movement is net between sweeps. */
struct residency {
    double host_share, gpu_share;
    uint64_t to_gpu_bytes, to_host_bytes;
};
bool residency_of(const struct fact_index *index, uint32_t allocation, struct residency *residency);

#endif
