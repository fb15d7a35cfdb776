#include "analyze/model/fact_index.h"

#include <stdlib.h>

static uint64_t order_of(const struct profile *profile, uint32_t id) {
    const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
    return (uint64_t)key->allocation << 32 | key->fact;
}

static int compare_facts(const void *a, const void *b, void *profile) {
    return COMPARE(order_of(profile, *(const uint32_t *)a),
                   order_of(profile, *(const uint32_t *)b));
}

void fact_index_init(struct fact_index *index, const struct profile *profile) {
    const uint32_t count = profile_count(profile, TABLE_FACTS);
    *index = (struct fact_index){profile, allocate(count, sizeof *index->ids), count};
    for (uint32_t i = 0; i < count; i++)
        index->ids[i] = i + 1;
    sort(index->ids, count, sizeof *index->ids, compare_facts, profile);
}

void fact_index_finish(struct fact_index *index) {
    free(index->ids);
    *index = (struct fact_index){0};
}

struct fact_range facts_of(const struct fact_index *index, uint32_t allocation, enum fact fact) {
    const uint64_t wanted = (uint64_t)allocation << 32 | fact;
    size_t first = 0;
    for (size_t end = index->count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (order_of(index->profile, index->ids[middle]) < wanted)
            first = middle + 1;
        else
            end = middle;
    }
    struct fact_range range = {index->ids + first, 0};
    while (first + range.count < index->count &&
           order_of(index->profile, range.ids[range.count]) == wanted)
        range.count++;
    return range;
}

struct tally fact_sum(const struct fact_index *index, uint32_t allocation, enum fact fact) {
    const struct fact_range range = facts_of(index, allocation, fact);
    struct tally sum = {0};
    for (size_t i = 0; i < range.count; i++) {
        struct tally part;
        profile_values(index->profile, TABLE_FACTS, range.ids[i], &part);
        tally_add(&sum, &part);
    }
    return sum;
}

const struct fact_key *fact_heaviest(const struct fact_index *index, uint32_t allocation,
                                     enum fact fact) {
    return fact_heaviest_elsewhere(index, allocation, fact, 0);
}

const struct fact_key *fact_heaviest_elsewhere(const struct fact_index *index, uint32_t allocation,
                                               enum fact fact, uint32_t device) {
    const struct fact_range range = facts_of(index, allocation, fact);
    uint32_t best = 0;
    struct tally most = {0};
    for (size_t i = 0; i < range.count; i++) {
        struct tally tally;
        profile_values(index->profile, TABLE_FACTS, range.ids[i], &tally);
        const struct fact_key *const key = profile_key(index->profile, TABLE_FACTS, range.ids[i]);
        if (tally.count == 0 || (device != 0 && key->device == device))
            continue;
        int order = tally.bytes != most.bytes ? COMPARE(tally.bytes, most.bytes)
                                              : COMPARE(tally.count, most.count);
        if (order == 0)
            order = profile_compare(index->profile, TABLE_FACTS, best, range.ids[i]);
        if (best == 0 || order > 0) {
            best = range.ids[i];
            most = tally;
        }
    }
    return profile_key(index->profile, TABLE_FACTS, best);
}

bool residency_of(const struct fact_index *index, uint32_t allocation,
                  struct residency *residency) {
    const uint64_t sampled = fact_sum(index, allocation, FACT_SAMPLED).bytes;
    if (sampled == 0)
        return false;
    *residency = (struct residency){
        (double)fact_sum(index, allocation, FACT_SAMPLED_ON_HOST).bytes / (double)sampled,
        (double)fact_sum(index, allocation, FACT_SAMPLED_ON_GPU).bytes / (double)sampled,
        fact_sum(index, allocation, FACT_SAMPLED_TO_GPU).bytes,
        fact_sum(index, allocation, FACT_SAMPLED_TO_HOST).bytes};
    return true;
}
