/* What all the fixes together would save. Of the rules that are about the same traffic of one
 * family, only the best counts. A finding that spans allocations competes with all the others that
 * are about its kind of traffic. */
#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

struct sum {
    uint64_t gpu_ns, host_ns, hidden_ns;
    uint64_t bound_ns; /* how much of the first two is "at most" */
};

struct claim {
    uint32_t traffic, family, rule;
    struct sum sum;
};

static void add(struct sum *sum, const struct sum *part) {
    sum->gpu_ns += part->gpu_ns;
    sum->host_ns += part->host_ns;
    sum->hidden_ns += part->hidden_ns;
    sum->bound_ns += part->bound_ns;
}

static struct sum larger(struct sum a, struct sum b) {
    const uint64_t a_ns = a.gpu_ns + a.host_ns;
    const uint64_t b_ns = b.gpu_ns + b.host_ns;
    return b_ns > a_ns || (b_ns == a_ns && b.hidden_ns > a.hidden_ns) ? b : a;
}

static int compare_claims(const void *left, const void *right, void *context) {
    (void)context;
    const struct claim *const a = left;
    const struct claim *const b = right;
    if (a->traffic != b->traffic)
        return COMPARE(a->traffic, b->traffic);
    return a->family != b->family ? COMPARE(a->family, b->family) : COMPARE(a->rule, b->rule);
}

/* The rules that explain nothing else are about different bytes, so they count as one. */
static struct claim claim_of(const struct finding *finding, const struct rule *rules) {
    const struct saving *const saving = &finding->saving;
    return (struct claim){
        finding->traffic,
        finding->family,
        rules[finding->precedence].explains_others ? finding->precedence : UINT32_MAX,
        {saving->gpu_ns + finding->untold_gpu_ns, saving->host_ns + finding->untold_host_ns,
         saving->hidden_ns, saving->is_bound ? saving_likely_ns(saving) : 0}};
}

static struct saving total_saving(const struct findings *findings, const struct rule *rules) {
    const size_t count = findings->all.count;
    struct claim *const claims = allocate(count, sizeof *claims);
    for (size_t i = 0; i < count; i++)
        claims[i] = claim_of(&findings->all.items[i], rules);
    sort(claims, count, sizeof *claims, compare_claims, NULL);

    struct sum of_families[TRAFFIC_COUNT] = {0}, spanning[TRAFFIC_COUNT] = {0};
    struct sum of_rule = {0}, best = {0};
    for (size_t i = 0; i < count; i++) {
        const struct claim *const claim = &claims[i];
        const bool ends_family = i + 1 == count || claim[1].traffic != claim->traffic ||
                                 claim[1].family != claim->family;
        add(&of_rule, &claim->sum);
        if (ends_family || claim[1].rule != claim->rule) {
            best = larger(best, of_rule);
            of_rule = (struct sum){0};
        }
        if (ends_family) {
            add(claim->family ? &of_families[claim->traffic] : &spanning[claim->traffic], &best);
            best = (struct sum){0};
        }
    }
    free(claims);
    struct sum total = {0};
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        best = larger(of_families[traffic], spanning[traffic]);
        add(&total, &best);
    }
    return (struct saving){total.gpu_ns, total.host_ns, total.hidden_ns, true,
                           2 * total.bound_ns > total.gpu_ns + total.host_ns};
}

/* No rule can speak of traffic that has no cause or no owner. */
static bool is_mostly_unexplained(const struct view *view) {
    struct metrics unowned = {0};
    for (size_t i = 0; i < view->cells.count; i++) {
        const struct cell *const cell =
            profile_key(view->profile, view->table, view->cells.items[i]);
        const struct allocation *const allocation =
            profile_key(view->profile, TABLE_ALLOCATIONS, cell->allocation);
        if (allocation->kind == KIND_UNATTRIBUTED) {
            const struct metrics part = view_cell_metrics(view, i);
            metrics_add(&unowned, &part);
        }
    }
    return time_lost(&unowned) > time_lost(&view->totals) / 2 ||
           view->totals.value[METRIC_UNKNOWN_CAUSE_BYTES] > metrics_bytes_moved(&view->totals) / 2;
}

void sum_savings(struct findings *findings, const struct view *view, const struct rule *rules) {
    const struct run *const run = view->run;
    struct saving *const total = &findings->total;
    *total = total_saving(findings, rules);
    findings->has_unknown_saving = is_mostly_unexplained(view);
    for (size_t i = 0; i < findings->all.count; i++)
        findings->has_unknown_saving |= !findings->all.items[i].saving.is_known;
    const uint64_t likely_ns = saving_likely_ns(total);
    total->is_known = !run->lacks_waits && is_measured(&view->totals, METRIC_HTOD_BYTES) &&
                      (likely_ns + total->hidden_ns > 0 || !findings->has_unknown_saving);

    /* A process's GPUs, and its host, may all have waited at once. */
    const bool has_several_gpus =
        profile_count(view->profile, TABLE_DEVICE_USERS) > run->active_processes;
    total->is_bound |= (has_several_gpus && total->gpu_ns > 0) || likely_ns > run->active_ns;
    total->gpu_ns = prorate(total->gpu_ns, run->active_ns, likely_ns);
    total->host_ns = prorate(total->host_ns, run->active_ns, likely_ns);
}
