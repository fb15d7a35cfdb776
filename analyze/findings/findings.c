#include "analyze/findings/diagnosis.h"

#include "analyze/model/site.h"

#include <stdlib.h>

/* The most specific first, which decides between equal savings. */
static const struct rule rules[] = {
    {"shared-gpu", find_shared_gpu, CURE_AT_BEST_REMOVES, TRAFFIC_EVICTED, true, true},
    {"false-sharing", find_false_sharing, CURE_AT_BEST_REMOVES, TRAFFIC_BOUNCING, true, true},
    {"harmful-advice", find_harmful_advice, CURE_AT_BEST_REMOVES, TRAFFIC_BOUNCING, false, true},
    {"thrashing", find_thrashing, CURE_AT_BEST_REMOVES, TRAFFIC_BOUNCING, false, true},
    {"read-only-sharing", find_read_only_sharing, CURE_REMOVES, TRAFFIC_BOUNCING, false, true},
    {"wasted-prefetch", find_wasted_prefetch, CURE_REMOVES, TRAFFIC_BOUNCING, false, true},
    {"oversubscription", find_oversubscription, CURE_AT_BEST_REMOVES, TRAFFIC_EVICTED, false, true},
    {"gpu-bounce", find_gpu_bounce, CURE_AT_BEST_REMOVES, TRAFFIC_BETWEEN_GPUS, false, true},
    {"ping-pong", find_ping_pong, CURE_REMOVES, TRAFFIC_BOUNCING, false, true},
    {"allocation-churn", find_allocation_churn, CURE_REMOVES, TRAFFIC_COLD, false, true},
    {"gpu-first-touch", find_gpu_first_touch, CURE_PREFETCHES, TRAFFIC_COLD, false, false},
    {"demand-migration", find_demand_migration, CURE_PREFETCHES, TRAFFIC_COLD, false, false},
    {"remote-resident", find_remote_resident, CURE_UNKNOWN, TRAFFIC_COLD, false, false},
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

struct tally with_way_out(struct facts facts, struct tally returns) {
    const struct tally departures = facts_sum(facts, FACT_DEPARTURE);
    const struct tally way_out = tally_times_of(&departures, returns.bytes);
    tally_add(&returns, &way_out);
    return returns;
}

struct finding *add_finding(struct diagnosis *diagnosis, const struct tally *involved) {
    VECTOR_PUSH(
        &diagnosis->findings->all,
        (struct finding){.id = diagnosis->rule->id,
                         .precedence = diagnosis->precedence,
                         .allocation = diagnosis->allocation,
                         .family = diagnosis->family,
                         .traffic = diagnosis->rule->traffic,
                         .saving = saving_of(diagnosis->run, involved, diagnosis->rule->cure),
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
    if (saving_likely_ns(&a->saving) != saving_likely_ns(&b->saving))
        return COMPARE(saving_likely_ns(&b->saving), saving_likely_ns(&a->saving));
    if (a->cost_ns != b->cost_ns)
        return COMPARE(b->cost_ns, a->cost_ns);
    if (a->precedence != b->precedence)
        return COMPARE(a->precedence, b->precedence);
    return a->allocation != b->allocation
               ? profile_compare(profile, TABLE_ALLOCATIONS, a->allocation, b->allocation)
               : profile_compare(profile, TABLE_ALLOCATIONS, a->family, b->family);
}

static void diagnose_run(struct diagnosis *diagnosis) {
    for (uint32_t i = 0; i < COUNT_OF(rules); i++) {
        diagnosis->rule = &rules[i];
        diagnosis->precedence = i;
        diagnosis->allocation = diagnosis->family = 0;
        if (rules[i].is_for_run)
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

/* Says how an estimate divides, where one figure would mislead. */
static void add_sides(struct finding *finding, const struct run *run) {
    const struct saving *const saving = &finding->saving;
    const uint64_t processes = MAX(run->active_processes, 1);
    if (!saving->is_known || saving_is_at_most(saving))
        return;
    if (saving->gpu_ns > 0 && saving->host_ns > 0)
        add_sentence(&finding->evidence, "The GPU would gain about %s, and the host %s.",
                     duration_text(saving->gpu_ns / processes).text,
                     duration_text(saving->host_ns / processes).text);
    if (saving->hidden_ns > saving_likely_ns(saving) / 10)
        add_sentence(&finding->evidence,
                     "The saving leaves out %s for which a long kernel waited: other work probably "
                     "hides that.",
                     duration_text(saving->hidden_ns / processes).text);
}

void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts, bool shortens_names) {
    *findings = (struct findings){0};
    const struct profile *const profile = view->profile;
    struct diagnosis diagnosis = {
        profile,  view->run,      facts,
        findings, shortens_names, .is_filtered = filters_dimensions(&view->options.filters) != 0};
    for (size_t i = 0; i < view->cells.count; i++) {
        const struct cell *const cell = profile_key(profile, view->table, view->cells.items[i]);
        if (facts_of(facts, cell->allocation).count > 0)
            map_put_number(&diagnosis.selected, cell->allocation, 1);
    }
    diagnose_allocations(&diagnosis, rules, COUNT_OF(rules));
    diagnose_run(&diagnosis);
    VECTOR_SORT(&findings->all, compare_findings, profile);
    mark_secondary(&diagnosis);
    sum_savings(findings, view, rules);
    for (size_t i = 0; i < findings->all.count; i++)
        add_sides(&findings->all.items[i], view->run);
    const uint32_t beyond_reach = DIMENSION(REGION) | DIMENSION(KERNEL) | DIMENSION(DEVICE);
    for (size_t i = 0;
         filters_dimensions(&view->options.filters) & beyond_reach && i < findings->all.count; i++)
        buffer_add(&findings->all.items[i].headline, ", over the whole run");
    map_finish(&diagnosis.selected);
    map_finish(&diagnosis.clustered);
}

void finding_finish(struct finding *finding) {
    buffer_finish(&finding->headline);
    buffer_finish(&finding->evidence);
    buffer_finish(&finding->advice);
    buffer_finish(&finding->code);
}

void findings_finish(struct findings *findings) {
    for (size_t i = 0; i < findings->all.count; i++)
        finding_finish(&findings->all.items[i]);
    free(findings->all.items);
    *findings = (struct findings){0};
}

void buffer_add_gain(struct buffer *out, const struct run *run, const struct finding *finding) {
    if (finding->saving.is_known) {
        buffer_add(out, "saves ");
        buffer_add_saving(out, run, &finding->saving);
        buffer_add(out,
                   saving_is_hidden(&finding->saving) ? ", probably hidden behind other work" : "");
    } else if (finding->has_cost && finding->cost_ns > 0) {
        buffer_printf(out, "cost %s, saving unknown", duration_text(finding->cost_ns).text);
    } else {
        buffer_add(out, "saving unknown");
    }
}

bool finding_is_minor(const struct findings *findings, const struct finding *finding,
                      const struct view *view) {
    return finding->has_cost && finding->cost_ns < time_lost(&view->totals) / 100 &&
           saving_likely_ns(&finding->saving) <= saving_likely_ns(&findings->total) / 100;
}
