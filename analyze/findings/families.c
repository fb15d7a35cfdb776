/* A pool and its pieces are a family. A rule must hold for the family as a whole, so that naming
 * pieces neither adds a kind of finding nor loses one. It is then told of each piece for which it
 * holds, and of the rest under the pool's name. */
#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

static uint32_t family_of(const struct fact_key *key) {
    return key->pool ? key->pool : key->allocation;
}

static int compare_by_fact(const void *left, const void *right, void *profile) {
    const struct fact_key *const a = profile_key(profile, TABLE_FACTS, *(const uint32_t *)left);
    const struct fact_key *const b = profile_key(profile, TABLE_FACTS, *(const uint32_t *)right);
    return COMPARE(a->fact, b->fact);
}

static int compare_by_family(const void *left, const void *right, void *profile) {
    const struct fact_key *const a = profile_key(profile, TABLE_FACTS, *(const uint32_t *)left);
    const struct fact_key *const b = profile_key(profile, TABLE_FACTS, *(const uint32_t *)right);
    if (family_of(a) != family_of(b))
        return COMPARE(family_of(a), family_of(b));
    return a->allocation != b->allocation ? COMPARE(a->allocation, b->allocation)
                                          : COMPARE(a->fact, b->fact);
}

/* The rows from `first` on that are of the same family, and of the same member if asked. */
static struct facts run_from(struct facts facts, size_t first, bool is_of_member) {
    const struct fact_key *const key = facts_key(facts, first);
    size_t end = first + 1;
    while (end < facts.count && family_of(facts_key(facts, end)) == family_of(key) &&
           (!is_of_member || facts_key(facts, end)->allocation == key->allocation))
        end++;
    return (struct facts){facts.profile, facts.ids + first, end - first};
}

static bool is_selected(const struct diagnosis *diagnosis, struct facts facts) {
    for (size_t i = 0; i < facts.count; i++) {
        if (map_get(&diagnosis->selected, facts_key(facts, i)->allocation).number)
            return true;
    }
    return false;
}

/* Returns whether the rule holds. */
static bool apply(struct diagnosis *diagnosis, uint32_t allocation, struct facts facts,
                  bool keeps_finding) {
    struct findings *const findings = diagnosis->findings;
    const size_t count = findings->all.count;
    diagnosis->allocation = allocation;
    diagnosis->facts = facts;
    diagnosis->rule->find(diagnosis);
    const bool holds = findings->all.count > count;
    while (!keeps_finding && findings->all.count > count)
        finding_finish(&findings->all.items[--findings->all.count]);
    return holds;
}

/* So that the total is that of the whole family. */
static void add_untold(const struct findings *findings, size_t start, struct saving rest) {
    for (size_t i = start; i < findings->all.count; i++) {
        rest.gpu_ns -= MIN(rest.gpu_ns, findings->all.items[i].saving.gpu_ns);
        rest.host_ns -= MIN(rest.host_ns, findings->all.items[i].saving.host_ns);
    }
    findings->all.items[start].untold_gpu_ns = rest.gpu_ns;
    findings->all.items[start].untold_host_ns = rest.host_ns;
}

/* `members` and `whole` are the same rows, by member and by fact. */
static void apply_to_family(struct diagnosis *diagnosis, struct facts members, struct facts whole) {
    struct findings *const findings = diagnosis->findings;
    const size_t start = findings->all.count;
    if (!apply(diagnosis, diagnosis->family, whole, true))
        return;
    const struct saving saving = findings->all.items[start].saving;
    finding_finish(&findings->all.items[--findings->all.count]);
    struct map told = {0};
    for (size_t first = 0; first < members.count;) {
        const struct facts member = run_from(members, first, true);
        const uint32_t allocation = facts_key(member, 0)->allocation;
        if (allocation != diagnosis->family &&
            apply(diagnosis, allocation, member, is_selected(diagnosis, member)))
            map_put_number(&told, allocation, 1);
        first += member.count;
    }
    uint32_t *const ids = allocate(whole.count, sizeof *ids);
    struct facts rest = {whole.profile, ids, 0};
    for (size_t i = 0; i < whole.count; i++) {
        if (!map_get(&told, facts_key(whole, i)->allocation).number)
            ids[rest.count++] = whole.ids[i];
    }
    apply(diagnosis, diagnosis->family, rest, is_selected(diagnosis, rest));
    if (!diagnosis->is_filtered && findings->all.count > start)
        add_untold(findings, start, saving);
    free(ids);
    map_finish(&told);
}

static uint32_t *sorted_copy(struct facts facts,
                             int (*compare)(const void *, const void *, void *)) {
    uint32_t *const ids = allocate(facts.count, sizeof *ids);
    for (size_t i = 0; i < facts.count; i++)
        ids[i] = facts.ids[i];
    sort(ids, facts.count, sizeof *ids, compare, facts.profile);
    return ids;
}

static void diagnose_family(struct diagnosis *diagnosis, struct facts members,
                            const struct rule *rules, uint32_t count) {
    diagnosis->family = family_of(facts_key(members, 0));
    const bool is_alone =
        facts_key(members, 0)->pool == 0 && facts_key(members, members.count - 1)->pool == 0;
    uint32_t *const by_fact = is_alone ? NULL : sorted_copy(members, compare_by_fact);
    for (uint32_t i = 0; i < count; i++) {
        diagnosis->rule = &rules[i];
        diagnosis->precedence = i;
        if (rules[i].is_for_run)
            continue;
        if (is_alone)
            apply(diagnosis, diagnosis->family, members, true);
        else
            apply_to_family(diagnosis, members,
                            (struct facts){members.profile, by_fact, members.count});
    }
    free(by_fact);
}

void diagnose_allocations(struct diagnosis *diagnosis, const struct rule *rules, uint32_t count) {
    struct facts all = {diagnosis->profile, diagnosis->index->ids, diagnosis->index->count};
    uint32_t *const ids = sorted_copy(all, compare_by_family);
    all.ids = ids;
    for (size_t first = 0; first < all.count;) {
        const struct facts members = run_from(all, first, false);
        if (is_selected(diagnosis, members))
            diagnose_family(diagnosis, members, rules, count);
        first += members.count;
    }
    free(ids);
}
