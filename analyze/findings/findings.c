#include "analyze/findings/findings.h"

#include "analyze/findings/arrays.h"
#include "analyze/findings/problems.h"
#include "analyze/findings/setting.h"

#include <stdlib.h>
#include <string.h>

/* A problem is minor below a share of 1/MINOR_SHARE. */
enum { MINOR_SHARE = 20 };

/* Blames evictions on the sharing of a GPU if the node has a GPU for each rank, where the ranks
 * would not evict one another. */
static void blame_sharing(struct finding_list *list, const struct profile *profile,
                          const struct findings *findings) {
    bool has_evictions = false;
    for (size_t i = 0; i < list->all.count && findings->platform->has_gpu_for_each_rank; i++) {
        struct claim *const claim = &list->all.items[i].claim;
        if (claim->situation.trouble != TROUBLE_EVICTION ||
            !map_get(&findings->sharing.devices,
                     main_code(profile, &list->all.items[i].rows, MOVING).device)
                 .number)
            continue;
        claim->situation.trouble = TROUBLE_SHARED_GPU;
        claim->plan = plan_for(&claim->situation);
        has_evictions = true;
    }
    if (has_evictions)
        return;
    struct claim claim = {.situation = {TROUBLE_SHARED_GPU, .platform = findings->platform},
                          .has_cost = true};
    claim.plan = plan_for(&claim.situation);
    VECTOR_PUSH(&list->all, (struct finding){.claim = claim});
}

/* Whether the plan also removes the cost of the pages' first move to the GPU. */
static bool covers_first_use(const struct plan *plan) {
    const enum remedy first = plan->count ? plan->steps[0].remedy : REMEDY_COUNT;
    return is_prefetch(first) || first == REMEDY_USE_PINNED || first == REMEDY_USE_HOST ||
           first == REMEDY_HOIST || first == REMEDY_POOL || first == REMEDY_KEEP_ON_HOST;
}

/* Sets a finding's saving and recurrence. A finding without remedies of its own uses its
 * problem's. */
static void price(struct finding *finding, const struct claim *problem, const struct view *view,
                  bool has_holes) {
    struct claim *const claim = &finding->claim;
    const struct claim *const curing = claim->plan.count > 0 ? claim : problem;
    struct tally involved = traffic_sum(
        view->profile, &finding->rows,
        (covers_first_use(&curing->plan) ? COSTLY : COSTLY & ~FIRST_USES) | LEG(ALLOCATION));
    if (claim->situation.trouble == TROUBLE_REMOTE)
        involved.gpu_spared_ns =
            involved.gpu_wait_ns -
            MIN(involved.gpu_wait_ns, time_to_move_ns(view->profile, &finding->rows));
    claim->saving = saving_of(view->run, &involved, plan_cure(&curing->plan, &curing->situation));
    if (claim->situation.trouble == TROUBLE_REMOTE)
        claim->saving.high_ns =
            MIN(claim->saving.high_ns, tally_all_waits_ns(&involved) + involved.above_ns);
    claim->saving.is_known &= finding->allocation != 0;
    claim->recurrence =
        recurrence_of(view->profile, &finding->rows, claim->situation.pattern & REPEATS);
    /* Lost records had waits too, so we cannot say that all waits were hidden. */
    if (has_holes && saving_is_hidden(&claim->saving))
        claim->saving = (struct saving){0};
    /* The time in the allocating calls themselves is not recorded. */
    if (claim->situation.trouble == TROUBLE_CHURN && claim->cost_ns + tally_wait_ns(&involved) == 0)
        claim->has_cost = claim->saving.is_known = false;
}

static int compare_findings(const void *left, const void *right, void *profile) {
    const struct finding *const a = left;
    const struct finding *const b = right;
    int order = claim_compare(&a->claim, &b->claim);
    order =
        order ? order : profile_compare(profile, TABLE_ALLOCATIONS, a->allocation, b->allocation);
    return order ? order : COMPARE(a->claim.situation.pattern, b->claim.situation.pattern);
}

static int compare_problems(const void *left, const void *right, void *context) {
    (void)context;
    const struct problem *const a = left;
    const struct problem *const b = right;
    const int order = claim_compare(&a->claim, &b->claim);
    return order ? order : COMPARE(a->findings.items[0], b->findings.items[0]);
}

static void keep_selected(struct findings *findings, const struct finding_list *list,
                          const struct problem_list *problems, const struct view *view,
                          bool has_holes) {
    bool *const is_selected =
        allocate(profile_count(view->profile, TABLE_ALLOCATIONS) + 1, sizeof *is_selected);
    for (size_t i = 0; i < view->cells.count && list->all.count > 0; i++) {
        const struct cell *const cell =
            profile_key(view->profile, view->table, view->cells.items[i]);
        is_selected[cell->allocation] = true;
    }
    for (size_t i = 0; i < list->all.count; i++) {
        struct finding *const finding = &list->all.items[i];
        if (finding->allocation && !is_selected[finding->allocation]) {
            finding_finish(finding);
            continue;
        }
        price(finding, &problems->all.items[finding->problem].claim, view, has_holes);
        VECTOR_PUSH(&findings->all, *finding);
    }
    free(is_selected);
    VECTOR_SORT(&findings->all, compare_findings, view->profile);
}

static void join_problem(struct problem *problem, const struct finding *finding, uint32_t index,
                         const struct run *run) {
    problem->claim.has_cost |= finding->claim.has_cost;
    problem->claim.bytes += finding->claim.bytes;
    problem->claim.cost_ns += finding->claim.cost_ns;
    saving_add(&problem->claim.saving, &finding->claim.saving, run);
    VECTOR_PUSH(&problem->findings, index);
}

/* Moves the eviction problem ahead of the first problem whose remedy needs room on the GPU. */
static void put_room_first(struct findings *findings) {
    struct problem *const all = findings->problems.items;
    size_t needy = findings->problems.count;
    for (size_t i = 0; i < findings->problems.count; i++) {
        const struct problem problem = all[i];
        if (problem.claim.plan.count > 0 &&
            problem.claim.plan.steps[0].condition == IF_THERE_IS_ROOM)
            needy = MIN(needy, i);
        if (problem.claim.situation.trouble != TROUBLE_EVICTION || problem.claim.plan.count == 0 ||
            needy > i)
            continue;
        memmove(&all[needy + 1], &all[needy], (i - needy) * sizeof *all);
        all[needy] = problem;
        return;
    }
}

static void list_problems(struct findings *findings, const struct problem_list *problems,
                          const struct run *run) {
    for (int dragged = 0; dragged <= 1; dragged++) {
        for (uint32_t i = 0; i < findings->all.count; i++) {
            const struct finding *const finding = &findings->all.items[i];
            if (is_dragged(finding) == dragged)
                join_problem(&problems->all.items[finding->problem], finding, i, run);
        }
    }
    for (size_t i = 0; i < problems->all.count; i++) {
        if (problems->all.items[i].findings.count > 0)
            VECTOR_PUSH(&findings->problems, problems->all.items[i]);
    }
    VECTOR_SORT(&findings->problems, compare_problems, NULL);
    put_room_first(findings);
}

/* No finding can speak of traffic that has no cause or no owner. */
static bool is_mostly_unexplained(const struct view *view) {
    struct metrics unowned = {0};
    for (size_t i = 0; i < view->cells.count; i++) {
        const struct cell *const cell =
            profile_key(view->profile, view->table, view->cells.items[i]);
        const struct allocation *const allocation =
            profile_key(view->profile, TABLE_ALLOCATIONS, cell->allocation);
        if (allocation && allocation->kind == KIND_UNATTRIBUTED) {
            const struct metrics part = view_cell_metrics(view, i);
            metrics_add(&unowned, &part);
        }
    }
    return time_lost(&unowned) > time_lost(&view->totals) / 2 ||
           view->totals.value[METRIC_UNKNOWN_CAUSE_BYTES] > metrics_bytes_moved(&view->totals) / 2;
}

static void sum_savings(struct findings *findings, const struct view *view) {
    const struct run *const run = view->run;
    struct saving *const total = &findings->total;
    findings->has_unknown_saving = is_mostly_unexplained(view);
    for (size_t i = 0; i < findings->all.count; i++) {
        saving_add(total, &findings->all.items[i].claim.saving, run);
        findings->has_unknown_saving |= !findings->all.items[i].claim.saving.is_known;
    }
    total->is_known =
        !run->lacks_waits && is_measured(&view->totals, METRIC_HTOD_BYTES) &&
        (saving_likely_ns(total) + total->hidden_ns > 0 || !findings->has_unknown_saving);
}

void findings_init(struct findings *findings, const struct view *view,
                   const struct fact_index *facts) {
    *findings = (struct findings){.platform = allocate(1, sizeof *findings->platform)};
    struct run_setting setting;
    run_setting_init(&setting, findings->platform, facts, view->run);
    setting.scope = &(struct selection){view->profile, view->run, view->options.filters, {0}, {0}};
    gpu_sharing_init(&findings->sharing, view->profile);
    findings->platform->has_gpu_for_each_rank = findings->sharing.has_gpu_for_each_rank;
    struct finding_list list = find_in_arrays(&setting);
    if (findings->sharing.devices.count > 0)
        blame_sharing(&list, view->profile, findings);
    const struct problem_list problems = group_findings(&list, view->profile);
    keep_selected(findings, &list, &problems, view, facts->has_holes);
    list_problems(findings, &problems, view->run);
    sum_savings(findings, view);
    free(problems.all.items);
    free(list.all.items);
    selection_finish(setting.scope);
    run_setting_finish(&setting);
}

void findings_finish(struct findings *findings) {
    for (size_t i = 0; i < findings->all.count; i++)
        finding_finish(&findings->all.items[i]);
    for (size_t i = 0; i < findings->problems.count; i++)
        free(findings->problems.items[i].findings.items);
    free(findings->all.items);
    free(findings->problems.items);
    free(findings->platform);
    gpu_sharing_finish(&findings->sharing);
    *findings = (struct findings){0};
}

bool problem_is_minor(const struct findings *findings, const struct problem *problem,
                      const struct view *view) {
    const struct claim *const claim = &problem->claim;
    if (claim->situation.trouble == TROUBLE_SHARED_GPU)
        return false;
    return claim->saving.is_known && saving_likely_ns(&findings->total) > 0
               ? saving_likely_ns(&claim->saving) < saving_likely_ns(&findings->total) / MINOR_SHARE
               : claim->has_cost && claim->cost_ns < time_lost(&view->totals) / MINOR_SHARE;
}
