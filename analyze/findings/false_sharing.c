#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

enum { NAMES_SHOWN = 6 };

/* The allocations that are linked by bouncing pages. Facts name their partners by name. */
struct cluster {
    VECTOR(uint32_t) members;
    struct map names;
};

static const struct fact_key *bouncing_link(const struct profile *profile, uint32_t id) {
    const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
    if (key->fact != FACT_SHARES_PAGE_WITH)
        return NULL;
    struct tally tally;
    profile_values(profile, TABLE_FACTS, id, &tally);
    return tally.peak >= TRIPS_MIN ? key : NULL;
}

static uint32_t name_of(const struct profile *profile, uint32_t allocation) {
    return ((const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, allocation))->name;
}

static void join(struct diagnosis *diagnosis, struct cluster *cluster, uint32_t allocation) {
    map_put_number(&diagnosis->clustered, allocation, 1);
    map_put_number(&cluster->names, name_of(diagnosis->profile, allocation), 1);
    VECTOR_PUSH(&cluster->members, allocation);
    const struct fact_range links = facts_of(diagnosis->facts, allocation, FACT_SHARES_PAGE_WITH);
    for (size_t i = 0; i < links.count; i++) {
        const struct fact_key *const link = bouncing_link(diagnosis->profile, links.ids[i]);
        if (link)
            map_put_number(&cluster->names, link->partner, 1);
    }
}

static void gather(struct diagnosis *diagnosis, struct cluster *cluster) {
    const struct profile *const profile = diagnosis->profile;
    join(diagnosis, cluster, diagnosis->allocation);
    for (size_t known = 0; known < cluster->members.count;) {
        known = cluster->members.count;
        for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++) {
            const struct fact_key *const link = bouncing_link(profile, id);
            if (link && !map_get(&diagnosis->clustered, link->allocation).number &&
                (map_get(&cluster->names, name_of(profile, link->allocation)).number ||
                 map_get(&cluster->names, link->partner).number))
                join(diagnosis, cluster, link->allocation);
        }
    }
}

static int compare_names(const void *a, const void *b, void *profile) {
    return profile_compare(profile, TABLE_STRINGS, *(const uint32_t *)a, *(const uint32_t *)b);
}

static void add_others(const struct diagnosis *diagnosis, struct buffer *out,
                       const struct cluster *cluster) {
    VECTOR(uint32_t) names = {0};
    MAP_EACH (slot, &cluster->names) {
        if (slot->key != 0 && slot->key != name_of(diagnosis->profile, diagnosis->allocation))
            VECTOR_PUSH(&names, (uint32_t)slot->key);
    }
    VECTOR_SORT(&names, compare_names, diagnosis->profile);
    const size_t shown = diagnosis->shortens_names ? MIN(names.count, NAMES_SHOWN) : names.count;
    for (size_t i = 0; i < shown; i++) {
        buffer_add(out, i == 0 ? "" : i + 1 == names.count ? " and " : ", ");
        add_name(diagnosis, out, profile_string(diagnosis->profile, names.items[i]));
    }
    if (shown < names.count)
        buffer_printf(out, " and %zu more", names.count - shown);
    if (names.count == 0)
        buffer_add(out, "others of its name");
    free(names.items);
}

static int compare_members(const void *a, const void *b, void *profile) {
    return profile_compare(profile, TABLE_ALLOCATIONS, *(const uint32_t *)a, *(const uint32_t *)b);
}

void find_false_sharing(struct diagnosis *diagnosis) {
    if (sum_of(diagnosis, FACT_SHARED_RETURN).peak < TRIPS_MIN ||
        map_get(&diagnosis->clustered, diagnosis->allocation).number)
        return;
    struct cluster cluster = {0};
    gather(diagnosis, &cluster);
    VECTOR_SORT(&cluster.members, compare_members, diagnosis->profile);
    struct tally involved = {0};
    uint64_t most_bytes = 0;
    for (size_t i = 0; i < cluster.members.count; i++) {
        const uint32_t member = cluster.members.items[i];
        const struct tally returns =
            with_way_out(diagnosis, member, fact_sum(diagnosis->facts, member, FACT_SHARED_RETURN));
        tally_add(&involved, &returns);
        if (returns.bytes > most_bytes && map_get(&diagnosis->selected, member).number) {
            most_bytes = returns.bytes;
            diagnosis->allocation = member;
        }
    }

    struct finding *const finding = add_finding(diagnosis, &involved);
    buffer_add(&finding->headline, " shares a bouncing page with ");
    add_others(diagnosis, &finding->headline, &cluster);
    add_sentence(&finding->evidence, "The %s page made %s round trips, taking all of them along.",
                 bytes_text(diagnosis->run->page_size).text, grouped_text(involved.peak).text);
    add_sentence(&finding->evidence, "The GPU pulls it");
    add_place(diagnosis, &finding->evidence, FACT_SHARED_RETURN);
    buffer_add(&finding->evidence, "; the host pulls it");
    add_place(diagnosis, &finding->evidence, FACT_DEPARTURE);
    buffer_add(&finding->evidence, ".");
    add_sentence(&finding->advice,
                 "if the two sides use different arrays, give each array a block of its own, "
                 "by padding it to 2 MiB:");
    buffer_add(&finding->code,
               "cudaMallocManaged(&ptr, (bytes + (2 << 20) - 1) / (2 << 20) * (2 << 20));\n");
    free(cluster.members.items);
    map_finish(&cluster.names);
}
