#include "analyze/findings/diagnosis.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"

#include <stdlib.h>

/* The most specific first, which decides between equal savings. */
static const struct rule rules[] = {
    {"shared-gpu", find_shared_gpu, TRAFFIC_EVICTED, true, true},
    {"false-sharing", find_false_sharing, TRAFFIC_BOUNCING, true, true},
    {"host-only", find_host_only, TRAFFIC_COLD, false, true},
    {"harmful-advice", find_harmful_advice, TRAFFIC_BOUNCING, false, true},
    {"thrashing", find_thrashing, TRAFFIC_BOUNCING, false, true},
    {"wasted-prefetch", find_wasted_prefetch, TRAFFIC_BOUNCING, false, true},
    {"oversubscription", find_oversubscription, TRAFFIC_EVICTED, false, true},
    {"gpu-bounce", find_gpu_bounce, TRAFFIC_BETWEEN_GPUS, false, true},
    {"ping-pong", find_ping_pong, TRAFFIC_BOUNCING, false, true},
    {"read-only-sharing", find_read_only_sharing, TRAFFIC_BOUNCING, false, true},
    {"allocation-churn", find_allocation_churn, TRAFFIC_COLD, false, true},
    {"gpu-first-touch", find_gpu_first_touch, TRAFFIC_COLD, false, false},
    {"demand-migration", find_demand_migration, TRAFFIC_COLD, false, false},
    {"remote-resident", find_remote_resident, TRAFFIC_COLD, false, false},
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

void set_ranges(struct finding *finding, struct portion portion) {
    free(finding->ranges);
    finding->range_count = portion.count;
    finding->ranges = portion.count ? allocate(portion.count, sizeof *finding->ranges) : NULL;
    for (size_t i = 0; i < portion.count; i++)
        finding->ranges[i] = portion.ranges[i];
}

/* The remedies that are done first, in any order. */
static uint32_t first_remedies(const struct finding *finding) {
    uint32_t remedies = 0;
    for (size_t i = 0; i < finding->step_count && (i == 0 || finding->steps[i].joins_last); i++)
        remedies |= 1U << finding->steps[i].remedy;
    return remedies;
}

struct finding *add_finding(struct diagnosis *diagnosis, const struct tally *involved,
                            struct situation *situation) {
    VECTOR_PUSH(&diagnosis->findings->all,
                (struct finding){.id = diagnosis->rule->id,
                                 .precedence = diagnosis->precedence,
                                 .allocation = diagnosis->allocation,
                                 .family = diagnosis->family,
                                 .traffic = diagnosis->rule->traffic,
                                 .cost_ns = MAX(involved->stall_ns, involved->copy_ns),
                                 .has_cost = true});
    struct finding *const finding =
        &diagnosis->findings->all.items[diagnosis->findings->all.count - 1];
    advise(diagnosis, finding, situation, involved);
    set_ranges(finding, situation->part);
    finding->variant = first_remedies(finding) | (uint32_t)situation->language << REMEDY_COUNT;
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
        if (rules[finding->precedence].explains_others && finding->step_count > 0)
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

static char *quote_of(const struct diagnosis *diagnosis, uint32_t allocation) {
    const char *const text = source_of(diagnosis->sources, allocation)->text;
    if (!text)
        return NULL;
    const struct allocation *const key =
        profile_key(diagnosis->profile, TABLE_ALLOCATIONS, allocation);
    struct buffer quote = {0};
    add_name(
        diagnosis, &quote,
        file_name_of(profile_string(diagnosis->profile, key->caller ? key->caller : key->site)));
    buffer_printf(&quote, ": %s", text);
    return buffer_release(&quote);
}

static void index_names(struct diagnosis *diagnosis) {
    const struct profile *const profile = diagnosis->profile;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, id);
        struct allocation_values values;
        if (is_named_by_line(key))
            map_put_number(&diagnosis->line_names, key->name, 1);
        const uint32_t line = key->caller ? key->caller : key->site;
        map_put_number(&diagnosis->rows_by_line, line,
                       map_get(&diagnosis->rows_by_line, line).number + 1);
        if (!key->caller)
            continue;
        profile_values(profile, TABLE_ALLOCATIONS, id, &values);
        map_put_number(&diagnosis->site_instances, key->site,
                       instances_at_site(diagnosis, key->site) + MAX(values.instances, 1));
    }
}

/* The records that were lost had their waits too, so more could be saved than was seen. */
static void withdraw_bound(struct saving *saving) {
    saving->is_bound = false;
    if (saving_is_hidden(saving)) /* a bound was all that could be said */
        *saving = (struct saving){0};
}

static void withdraw_bounds(struct findings *findings) {
    withdraw_bound(&findings->total);
    for (size_t i = 0; i < findings->all.count; i++)
        withdraw_bound(&findings->all.items[i].saving);
}

void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts, size_t name_width) {
    *findings = (struct findings){0};
    const struct profile *const profile = view->profile;
    struct diagnosis diagnosis = {
        profile,  view->run,  facts,
        findings, name_width, .is_filtered = filters_dimensions(&view->options.filters) != 0};
    for (size_t i = 0; i < view->cells.count; i++) {
        const struct cell *const cell = profile_key(profile, view->table, view->cells.items[i]);
        if (facts_of(facts, cell->allocation).count > 0)
            map_put_number(&diagnosis.selected, cell->allocation, 1);
    }
    struct sources sources = {.profile = profile};
    diagnosis.sources = &sources;
    run_setting_init(&diagnosis.setting, facts, view->run);
    index_names(&diagnosis);
    diagnose_allocations(&diagnosis, rules, COUNT_OF(rules));
    diagnose_run(&diagnosis);
    VECTOR_SORT(&findings->all, compare_findings, profile);
    mark_secondary(&diagnosis);
    sum_savings(findings, view, rules);
    if (facts->has_holes)
        withdraw_bounds(findings);
    for (size_t i = 0; i < findings->all.count; i++) {
        add_offsets(&diagnosis, &findings->all.items[i]);
        add_sides(&findings->all.items[i], view->run);
        findings->all.items[i].quote = quote_of(&diagnosis, findings->all.items[i].allocation);
    }
    const uint32_t beyond_reach = DIMENSION(REGION) | DIMENSION(KERNEL) | DIMENSION(DEVICE);
    for (size_t i = 0;
         filters_dimensions(&view->options.filters) & beyond_reach && i < findings->all.count; i++)
        buffer_add(&findings->all.items[i].headline, ", over the whole run");
    map_finish(&diagnosis.selected);
    map_finish(&diagnosis.clustered);
    map_finish(&diagnosis.site_instances);
    map_finish(&diagnosis.line_names);
    map_finish(&diagnosis.rows_by_line);
    sources_finish(&sources);
    run_setting_finish(&diagnosis.setting);
}

void finding_finish(struct finding *finding) {
    buffer_finish(&finding->headline);
    buffer_finish(&finding->evidence);
    advice_text_finish(&finding->advice);
    free(finding->quote);
    free(finding->steps);
    free(finding->ranges);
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
    return !finding->is_always_shown && finding->has_cost &&
           finding->cost_ns < time_lost(&view->totals) / 100 &&
           saving_likely_ns(&finding->saving) <= saving_likely_ns(&findings->total) / 100;
}

void buffer_add_advice(struct buffer *out, const struct finding *finding) {
    const struct advice_text *const advice = &finding->advice;
    buffer_printf(out, "%s%s%s", buffer_string(&advice->lead), advice->alternatives.size ? " " : "",
                  buffer_string(&advice->alternatives));
}
