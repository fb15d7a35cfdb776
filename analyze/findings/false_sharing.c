#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

enum { NAMES_SHOWN = 6 };

/* The allocations that are linked by bouncing pages. Facts name their partners by name. */
struct cluster {
    VECTOR(uint32_t) members;
    struct map names;
};

static uint32_t name_of(const struct profile *profile, uint32_t allocation) {
    return ((const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, allocation))->name;
}

static const struct fact_key *bouncing_link(const struct profile *profile, uint32_t id) {
    const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
    if (key->fact != FACT_SHARES_PAGE_WITH || key->partner == 0)
        return NULL;
    struct tally tally;
    profile_values(profile, TABLE_FACTS, id, &tally);
    return tally.peak >= TRIPS_MIN ? key : NULL;
}

/* Union-find over names. */
static uint32_t root_of(struct map *parents, uint32_t name) {
    for (uint32_t parent; (parent = (uint32_t)map_get(parents, name).number); name = parent) {
        const uint64_t grandparent = map_get(parents, parent).number;
        map_put_number(parents, name, grandparent ? grandparent : parent);
    }
    return name;
}

static struct map find_clusters(struct diagnosis *diagnosis) {
    const struct profile *const profile = diagnosis->profile;
    struct map parents = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++) {
        const struct fact_key *const link = bouncing_link(profile, id);
        const uint32_t own = link ? root_of(&parents, name_of(profile, link->allocation)) : 0;
        if (link && own != root_of(&parents, link->partner))
            map_put_number(&parents, own, root_of(&parents, link->partner));
    }
    struct map clusters = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++) {
        const struct fact_key *const link = bouncing_link(profile, id);
        if (!link)
            continue;
        const uint32_t root = root_of(&parents, link->partner);
        if (!map_get(&clusters, root).pointer)
            map_put_pointer(&clusters, root, allocate(1, sizeof(struct cluster)));
        struct cluster *const cluster = map_get(&clusters, root).pointer;
        map_put_number(&cluster->names, link->partner, 1);
        map_put_number(&cluster->names, name_of(profile, link->allocation), 1);
        if (!map_get(&diagnosis->clustered, link->allocation).number)
            VECTOR_PUSH(&cluster->members, link->allocation);
        map_put_number(&diagnosis->clustered, link->allocation, 1);
    }
    map_finish(&parents);
    return clusters;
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
    const size_t shown = diagnosis->name_width > 0 ? MIN(names.count, NAMES_SHOWN) : names.count;
    for (size_t i = 0; i < shown; i++) {
        buffer_add(out, i == 0 ? "" : i + 1 == names.count ? " and " : ", ");
        add_partner_name(diagnosis, out, names.items[i]);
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

/* The driver takes a page's 64 KiB along, so that much of an array can bounce for its neighbour. */
bool bounces_with_its_page(struct facts facts) {
    enum { DRAGGED_BYTES = 128 << 10 };
    const struct tally shared = facts_sum(facts, FACT_SHARED_RETURN);
    const struct tally returns = facts_sum(facts, FACT_RETURN);
    const uint64_t own_faults =
        facts_sum(facts, FACT_HOST_READ).count + facts_sum(facts, FACT_HOST_WRITE).count;
    if (facts_sum(facts, FACT_SHARES_PAGE_WITH).peak < TRIPS_MIN)
        return false;
    return 2 * shared.bytes >= returns.bytes ||
           (2 * own_faults < shared.count && returns.bytes / DRAGGED_BYTES <= shared.count);
}

/* A cause carries its symptoms: the thrashing and throttling of that page too. */
static struct tally traffic_of(struct facts facts) {
    if (!bounces_with_its_page(facts))
        return with_way_out(facts, facts_sum(facts, FACT_SHARED_RETURN));
    struct tally involved = with_way_out(facts, facts_sum(facts, FACT_RETURN));
    const struct tally hops = facts_sum(facts, FACT_HOP);
    const uint64_t throttled_ns = facts_sum(facts, FACT_THROTTLING).stall_ns;
    tally_add(&involved, &hops);
    involved.stall_ns += throttled_ns;
    involved.gpu_wait_ns += throttled_ns;
    return involved;
}

static void add_cluster(struct diagnosis *diagnosis, struct cluster *cluster) {
    VECTOR_SORT(&cluster->members, compare_members, diagnosis->profile);
    struct tally involved = {0};
    uint64_t most_bytes = 0;
    uint64_t throttled_ns = 0;
    for (size_t i = 0; i < cluster->members.count; i++) {
        const uint32_t member = cluster->members.items[i];
        const struct facts facts = facts_of(diagnosis->index, member);
        const struct tally returns = traffic_of(facts);
        throttled_ns +=
            bounces_with_its_page(facts) ? facts_sum(facts, FACT_THROTTLING).stall_ns : 0;
        tally_add(&involved, &returns);
        if (returns.bytes > most_bytes && map_get(&diagnosis->selected, member).number) {
            most_bytes = returns.bytes;
            diagnosis->allocation = member;
            diagnosis->facts = facts;
        }
    }

    if (most_bytes == 0)
        return;
    struct situation situation = situation_of(diagnosis, PROBLEM_FALSE_SHARING, 0);
    struct finding *const finding = add_finding(diagnosis, &involved, &situation);
    buffer_add(&finding->headline, " shares a bouncing page with ");
    add_others(diagnosis, &finding->headline, cluster);
    add_sentence(&finding->evidence,
                 "The %s page made %s round trips, and took all of these arrays along.",
                 bytes_text(diagnosis->run->page_size).text, grouped_text(involved.peak).text);
    add_sentence(&finding->evidence, "The GPU faults on that page");
    add_place(diagnosis, &finding->evidence, FACT_SHARED_RETURN);
    buffer_add(&finding->evidence, "; the host faults on it");
    add_place(diagnosis, &finding->evidence, FACT_DEPARTURE);
    buffer_add(&finding->evidence, ".");
    if (throttled_ns > 0)
        add_sentence(&finding->evidence,
                     "The driver flagged thrashing, and made a processor wait %s in all.",
                     duration_text(throttled_ns).text);
}

void find_false_sharing(struct diagnosis *diagnosis) {
    struct map clusters = find_clusters(diagnosis);
    MAP_EACH (slot, &clusters) {
        struct cluster *const cluster = slot->value.pointer;
        add_cluster(diagnosis, cluster);
        free(cluster->members.items);
        map_finish(&cluster->names);
    }
    map_finish_with(&clusters, free);
}
