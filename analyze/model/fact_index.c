#include "analyze/model/fact_index.h"

#include "analyze/base/strings.h"
#include "analyze/model/note_codes.h"

#include <stdlib.h>

static uint64_t order_of(const struct profile *profile, uint32_t id) {
    const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
    return (uint64_t)key->allocation << 32 | key->fact;
}

static int compare_facts(const void *a, const void *b, void *profile) {
    return COMPARE(order_of(profile, *(const uint32_t *)a),
                   order_of(profile, *(const uint32_t *)b));
}

static uint32_t owner_of_range(const struct profile *profile, uint32_t id) {
    return ((const struct range_key *)profile_key(profile, TABLE_RANGES, id))->allocation;
}

static int compare_ranges(const void *a, const void *b, void *profile) {
    return COMPARE(owner_of_range(profile, *(const uint32_t *)a),
                   owner_of_range(profile, *(const uint32_t *)b));
}

static uint32_t *ids_by(const struct profile *profile, enum table table,
                        int (*compare)(const void *, const void *, void *)) {
    const uint32_t count = profile_count(profile, table);
    uint32_t *const ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = i + 1;
    sort(ids, count, sizeof *ids, compare, profile);
    return ids;
}

/* A log that was cut short, or an input that was skipped, leaves the rest as it was. */
static bool has_holes(const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_NOTES); id++) {
        const struct note *const note = profile_key(profile, TABLE_NOTES, id);
        const char *const code = or_empty(profile_string(profile, note->code));
        if (note->process != 0 &&
            (strcmp(code, UM_NOTE_DROPPED) == 0 || strcmp(code, NOTE_CORRUPT) == 0))
            return true;
    }
    return false;
}

void fact_index_init(struct fact_index *index, const struct profile *profile) {
    *index = (struct fact_index){profile, ids_by(profile, TABLE_FACTS, compare_facts),
                                 profile_count(profile, TABLE_FACTS),
                                 ids_by(profile, TABLE_RANGES, compare_ranges), has_holes(profile)};
}

void fact_index_finish(struct fact_index *index) {
    free(index->ids);
    free(index->range_ids);
    *index = (struct fact_index){0};
}

/* How many rows come before the first whose order, under a mask, is at least `wanted`. */
static size_t rows_before(struct facts facts, uint64_t mask, uint64_t wanted) {
    size_t first = 0;
    for (size_t end = facts.count; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if ((order_of(facts.profile, facts.ids[middle]) & mask) < wanted)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

static struct facts rows_between(struct facts facts, uint64_t mask, uint64_t from, uint64_t to) {
    const size_t first = rows_before(facts, mask, from);
    return (struct facts){facts.profile, facts.ids + first, rows_before(facts, mask, to) - first};
}

struct facts facts_of(const struct fact_index *index, uint32_t allocation) {
    return rows_between((struct facts){index->profile, index->ids, index->count}, UINT64_MAX,
                        (uint64_t)allocation << 32, ((uint64_t)allocation + 1) << 32);
}

const uint32_t *ranges_of(const struct fact_index *index, uint32_t allocation, size_t *count) {
    const size_t all = profile_count(index->profile, TABLE_RANGES);
    size_t first = 0;
    for (size_t end = all; first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (owner_of_range(index->profile, index->range_ids[middle]) < allocation)
            first = middle + 1;
        else
            end = middle;
    }
    *count = 0;
    while (first + *count < all &&
           owner_of_range(index->profile, index->range_ids[first + *count]) == allocation)
        ++*count;
    return index->range_ids + first;
}

struct facts facts_only(struct facts facts, enum fact fact) {
    return rows_between(facts, UINT32_MAX, fact, (uint64_t)fact + 1);
}

struct tally facts_sum(struct facts facts, enum fact fact) {
    facts = facts_only(facts, fact);
    struct tally sum = {0};
    for (size_t i = 0; i < facts.count; i++) {
        const struct tally part = facts_tally(facts, i);
        tally_add(&sum, &part);
    }
    return sum;
}

static int compare_weights(const struct tally *a, const struct tally *b) {
    const bool a_shows = a->hidden_ns <= a->gpu_wait_ns;
    const bool b_shows = b->hidden_ns <= b->gpu_wait_ns;
    if (a_shows != b_shows)
        return COMPARE(a_shows, b_shows);
    return a->bytes != b->bytes ? COMPARE(a->bytes, b->bytes) : COMPARE(a->count, b->count);
}

const struct fact_key *facts_heaviest(struct facts facts, enum fact fact) {
    return facts_heaviest_elsewhere(facts, fact, 0);
}

const struct fact_key *facts_heaviest_elsewhere(struct facts facts, enum fact fact,
                                                uint32_t device) {
    facts = facts_only(facts, fact);
    uint32_t best = 0;
    struct tally most = {0};
    for (size_t i = 0; i < facts.count; i++) {
        const struct tally tally = facts_tally(facts, i);
        if (tally.count == 0 || (device != 0 && facts_key(facts, i)->device == device))
            continue;
        int order = compare_weights(&tally, &most);
        if (order == 0)
            order = profile_compare(facts.profile, TABLE_FACTS, best, facts.ids[i]);
        if (best == 0 || order > 0) {
            best = facts.ids[i];
            most = tally;
        }
    }
    return profile_key(facts.profile, TABLE_FACTS, best);
}

bool residency_of(const struct fact_index *index, uint32_t allocation,
                  struct residency *residency) {
    const struct facts facts = facts_of(index, allocation);
    const uint64_t sampled = facts_sum(facts, FACT_SAMPLED).bytes;
    if (sampled == 0)
        return false;
    *residency = (struct residency){
        (double)facts_sum(facts, FACT_SAMPLED_ON_HOST).bytes / (double)sampled,
        (double)facts_sum(facts, FACT_SAMPLED_ON_GPU).bytes / (double)sampled,
        facts_sum(facts, FACT_SAMPLED_TO_GPU).bytes, facts_sum(facts, FACT_SAMPLED_TO_HOST).bytes};
    return true;
}
