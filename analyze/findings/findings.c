#include "analyze/findings/diagnosis.h"

#include "analyze/model/site.h"

#include <stdlib.h>

/* The most specific first, which decides between equal costs. */
static const struct {
    const char *id;
    void (*find)(struct diagnosis *diagnosis);
    bool is_for_run;
    bool explains_others; /* its fix changes how the allocation moves altogether */
} rules[] = {
    {"shared-gpu", find_shared_gpu, true, true},
    {"false-sharing", find_false_sharing, true, true},
    {"harmful-advice", find_harmful_advice, false, true},
    {"thrashing", find_thrashing, false, true},
    {"read-only-sharing", find_read_only_sharing, false, true},
    {"wasted-prefetch", find_wasted_prefetch, false, true},
    {"oversubscription", find_oversubscription, false, true},
    {"gpu-bounce", find_gpu_bounce, false, true},
    {"ping-pong", find_ping_pong, false, true},
    {"allocation-churn", find_allocation_churn, false, true},
    {"gpu-first-touch", find_gpu_first_touch, false, false},
    {"demand-migration", find_demand_migration, false, false},
    {"remote-resident", find_remote_resident, false, false},
};

enum memory_kind kind_of(const struct diagnosis *diagnosis) {
    return ((const struct allocation *)profile_key(diagnosis->profile, TABLE_ALLOCATIONS,
                                                   diagnosis->allocation))
        ->kind;
}

struct allocation_values size_of(const struct diagnosis *diagnosis) {
    struct allocation_values values;
    profile_values(diagnosis->profile, TABLE_ALLOCATIONS, diagnosis->allocation, &values);
    values.instances = MAX(values.instances, 1);
    return values;
}

struct tally with_way_out(const struct diagnosis *diagnosis, uint32_t allocation,
                          struct tally returns) {
    const struct tally departures = fact_sum(diagnosis->facts, allocation, FACT_DEPARTURE);
    returns.copy_ns += prorate(departures.copy_ns, returns.bytes, departures.bytes);
    return returns;
}

struct finding *add_finding(struct diagnosis *diagnosis, const struct tally *involved) {
    VECTOR_PUSH(&diagnosis->findings->all,
                (struct finding){.id = diagnosis->id,
                                 .precedence = diagnosis->precedence,
                                 .allocation = diagnosis->allocation,
                                 .cost_ns = MAX(involved->stall_ns, involved->copy_ns),
                                 .has_cost = true});
    struct finding *const finding =
        &diagnosis->findings->all.items[diagnosis->findings->all.count - 1];
    if (diagnosis->allocation)
        add_name(diagnosis, &finding->headline,
                 allocation_label(diagnosis->profile, diagnosis->allocation));
    return finding;
}

static int compare_findings(const void *left, const void *right, void *profile) {
    const struct finding *const a = left;
    const struct finding *const b = right;
    if (a->cost_ns != b->cost_ns)
        return COMPARE(b->cost_ns, a->cost_ns);
    return a->precedence != b->precedence
               ? COMPARE(a->precedence, b->precedence)
               : profile_compare(profile, TABLE_ALLOCATIONS, a->allocation, b->allocation);
}

static void apply_rules(struct diagnosis *diagnosis, uint32_t allocation) {
    for (uint32_t i = 0; i < COUNT_OF(rules); i++) {
        diagnosis->id = rules[i].id;
        diagnosis->precedence = i;
        diagnosis->allocation = allocation;
        if (rules[i].is_for_run == (allocation == 0))
            rules[i].find(diagnosis);
    }
}

static void mark_secondary(const struct diagnosis *diagnosis) {
    struct map explained = {0};
    bool has_false_sharing = false;
    for (size_t i = 0; i < diagnosis->findings->all.count; i++) {
        struct finding *const finding = &diagnosis->findings->all.items[i];
        const bool is_false_sharing = rules[finding->precedence].find == find_false_sharing;
        finding->is_secondary = map_get(&explained, finding->allocation).number ||
                                (has_false_sharing && !is_false_sharing &&
                                 map_get(&diagnosis->clustered, finding->allocation).number);
        has_false_sharing |= is_false_sharing;
        if (rules[finding->precedence].explains_others)
            map_put_number(&explained, finding->allocation, 1);
    }
    map_finish(&explained);
}

void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts, bool shortens_names) {
    *findings = (struct findings){0};
    const struct profile *const profile = view->profile;
    struct diagnosis diagnosis = {profile, view->run, facts, findings, shortens_names, .id = NULL};
    struct map with_facts = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++)
        map_put_number(&with_facts,
                       ((const struct fact_key *)profile_key(profile, TABLE_FACTS, id))->allocation,
                       1);
    for (size_t i = 0; i < view->cells.count; i++) {
        const struct cell *const cell = profile_key(profile, view->table, view->cells.items[i]);
        map_put_number(&diagnosis.selected, cell->allocation,
                       map_get(&with_facts, cell->allocation).number);
    }
    MAP_EACH (slot, &diagnosis.selected) {
        apply_rules(&diagnosis, (uint32_t)slot->key);
    }
    apply_rules(&diagnosis, 0);
    VECTOR_SORT(&findings->all, compare_findings, profile);
    mark_secondary(&diagnosis);
    const uint32_t beyond_reach = DIMENSION(REGION) | DIMENSION(KERNEL) | DIMENSION(DEVICE);
    for (size_t i = 0;
         filters_dimensions(&view->options.filters) & beyond_reach && i < findings->all.count; i++)
        buffer_add(&findings->all.items[i].headline, ", over the whole run");
    map_finish(&with_facts);
    map_finish(&diagnosis.selected);
    map_finish(&diagnosis.clustered);
}

void findings_finish(struct findings *findings) {
    for (size_t i = 0; i < findings->all.count; i++) {
        struct finding *const finding = &findings->all.items[i];
        buffer_finish(&finding->headline);
        buffer_finish(&finding->evidence);
        buffer_finish(&finding->advice);
        buffer_finish(&finding->code);
    }
    free(findings->all.items);
    *findings = (struct findings){0};
}

bool finding_is_minor(const struct finding *finding, const struct view *view) {
    return finding->has_cost && finding->cost_ns < time_lost(&view->totals) / 100;
}
