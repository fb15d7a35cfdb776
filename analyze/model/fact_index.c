#include "analyze/model/fact_index.h"

#include "analyze/base/strings.h"
#include "analyze/model/note_codes.h"

#include <stdlib.h>

/* Each of these keys begins with its allocation. */
static int compare_keys(const void *left, const void *right, void *relation) {
    const uint32_t *const a = relation_key(relation, *(const uint32_t *)left);
    const uint32_t *const b = relation_key(relation, *(const uint32_t *)right);
    size_t column = 0;
    while (column < 3 && a[column] == b[column])
        column++;
    return COMPARE(a[column], b[column]);
}

static uint32_t *ids_by_allocation(const struct profile *profile, enum table table) {
    const uint32_t count = profile_count(profile, table);
    uint32_t *const ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = i + 1;
    sort(ids, count, sizeof *ids, compare_keys, &profile->tables[table]);
    return ids;
}

/* Only dropped or corrupt records are holes. A log that was cut short, or an input that was
 * skipped, does not affect the rest. */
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
    *index = (struct fact_index){profile, ids_by_allocation(profile, TABLE_FACTS),
                                 ids_by_allocation(profile, TABLE_RANGES),
                                 ids_by_allocation(profile, TABLE_TRAFFIC), has_holes(profile)};
}

void fact_index_finish(struct fact_index *index) {
    free(index->facts);
    free(index->ranges);
    free(index->traffic);
    *index = (struct fact_index){0};
}

static size_t rows_before(const struct profile *profile, enum table table, const uint32_t *ids,
                          uint64_t allocation) {
    size_t first = 0;
    for (size_t end = profile_count(profile, table); first < end;) {
        const size_t middle = first + (end - first) / 2;
        if (*(const uint32_t *)profile_key(profile, table, ids[middle]) < allocation)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

struct row_ids rows_of(const struct fact_index *index, enum table table, uint32_t allocation) {
    const uint32_t *const ids = table == TABLE_FACTS    ? index->facts
                                : table == TABLE_RANGES ? index->ranges
                                                        : index->traffic;
    const size_t first = rows_before(index->profile, table, ids, allocation);
    return (struct row_ids){
        ids + first, rows_before(index->profile, table, ids, (uint64_t)allocation + 1) - first};
}

static bool is_fact(const struct profile *profile, uint32_t id, enum fact fact) {
    return ((const struct fact_key *)profile_key(profile, TABLE_FACTS, id))->fact == fact;
}

struct tally fact_sum(const struct fact_index *index, uint32_t allocation, enum fact fact) {
    const struct row_ids rows = rows_of(index, TABLE_FACTS, allocation);
    struct tally sum = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (!is_fact(index->profile, rows.ids[i], fact))
            continue;
        const struct tally part = tally_at(index->profile, TABLE_FACTS, rows.ids[i]);
        tally_add(&sum, &part);
    }
    return sum;
}

const struct fact_key *fact_heaviest(const struct fact_index *index, uint32_t allocation,
                                     enum fact fact) {
    const struct row_ids rows = rows_of(index, TABLE_FACTS, allocation);
    uint32_t best = 0;
    struct tally most = {0};
    for (size_t i = 0; i < rows.count; i++) {
        if (!is_fact(index->profile, rows.ids[i], fact))
            continue;
        const struct tally tally = tally_at(index->profile, TABLE_FACTS, rows.ids[i]);
        const int order = tally_compare(&tally, &most);
        if (best == 0 || order > 0 ||
            (order == 0 && profile_compare(index->profile, TABLE_FACTS, best, rows.ids[i]) > 0)) {
            best = rows.ids[i];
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
