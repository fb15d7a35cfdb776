/* Matches the new run's findings to the base run's problems. A finding belongs to a problem if it
 * is the same trouble in one of the same arrays, or else in the same function. Each such pair of
 * trouble and array or function is looked up as a text, called a mark. A problem of the new run
 * counts as new if most of it belongs to no problem of the base. */
#include "analyze/diff/outcomes.h"

#include "analyze/model/site.h"

#include <stdlib.h>
#include <string.h>

/* A problem counts as smaller if its bytes, which are exact, fall by 1/SMALLER_SHARE. Its saving is
 * an estimate, and must halve. */
enum { SMALLER_SHARE = 10 };

struct pairing {
    const struct array_pairs *arrays;
    struct interner marks;
    VECTOR(size_t) owners; /* by mark - 1: the first problem of the base that has it */
};

static void begin_mark(struct buffer *mark, const struct claim *claim) {
    const enum trouble trouble = claim->situation.trouble;
    buffer_truncate(mark, 0);
    buffer_printf(mark, "%u ", is_bouncing(trouble) ? TROUBLE_PING_PONG : trouble);
}

static const char *array_mark(struct buffer *mark, const struct pairing *pairing,
                              enum run_side side, const struct finding *finding) {
    begin_mark(mark, &finding->claim);
    buffer_add_array_identity(mark, pairing->arrays, side, finding->allocation);
    return mark->data;
}

/* NULL where the function is not known. */
static const char *function_mark(struct buffer *mark, const struct pairing *pairing,
                                 enum run_side side, const struct problem *problem) {
    const struct profile *const profile = pairing->arrays->profiles[side];
    const struct frame *const frame = stack_frame(profile, problem->place);
    if (!frame || !frame->function)
        return NULL;
    begin_mark(mark, &problem->claim);
    buffer_printf(mark, "\xff%s", profile_string(profile, frame->function));
    return mark->data;
}

static void add_mark(struct pairing *pairing, const char *mark, size_t problem) {
    if (mark && interner_add(&pairing->marks, mark) > pairing->owners.count)
        VECTOR_PUSH(&pairing->owners, problem);
}

static void mark_base(struct pairing *pairing, const struct findings *base) {
    struct buffer mark = {0};
    for (size_t i = 0; i < base->problems.count; i++) {
        const struct problem *const problem = &base->problems.items[i];
        add_mark(pairing, function_mark(&mark, pairing, SIDE_BASE, problem), i);
        for (size_t k = 0; k < problem->findings.count; k++)
            add_mark(
                pairing,
                array_mark(&mark, pairing, SIDE_BASE, &base->all.items[problem->findings.items[k]]),
                i);
    }
    buffer_finish(&mark);
}

static struct outcome *marked(struct outcomes *outcomes, const struct pairing *pairing,
                              const char *mark) {
    const uint32_t id = mark ? interner_find(&pairing->marks, mark) : 0;
    return id && id <= pairing->owners.count ? &outcomes->all.items[pairing->owners.items[id - 1]]
                                             : NULL;
}

static bool has_array_of(const struct pairing *pairing, const struct findings *base,
                         const struct outcome *outcome, const char *wanted) {
    struct buffer mark = {0};
    bool has = false;
    for (size_t i = 0; outcome && !has && i < outcome->problem->findings.count; i++)
        has =
            strcmp(wanted, array_mark(&mark, pairing, SIDE_BASE,
                                      &base->all.items[outcome->problem->findings.items[i]])) == 0;
    buffer_finish(&mark);
    return has;
}

/* Assigns the findings of a new problem to the base's problems. Where an array is in two problems
 * of one kind, the function decides. */
static void hand_out(struct outcomes *outcomes, const struct pairing *pairing,
                     const struct findings findings[SIDE_COUNT], const struct problem *problem,
                     const struct run *run) {
    struct buffer mark = {0};
    struct outcome *const by_function =
        marked(outcomes, pairing, function_mark(&mark, pairing, SIDE_NEW, problem));
    uint64_t all = 0, paired = 0;
    for (size_t i = 0; i < problem->findings.count; i++) {
        const struct finding *const finding =
            &findings[SIDE_NEW].all.items[problem->findings.items[i]];
        struct outcome *outcome =
            marked(outcomes, pairing, array_mark(&mark, pairing, SIDE_NEW, finding));
        if (!outcome || (outcome != by_function &&
                         has_array_of(pairing, &findings[SIDE_BASE], by_function, mark.data)))
            outcome = by_function;
        all += finding->claim.bytes + 1;
        if (!outcome)
            continue;
        paired += finding->claim.bytes + 1;
        outcome->fate = FATE_STILL_THERE;
        outcome->left.bytes += finding->claim.bytes;
        saving_add(&outcome->left.saving, &finding->claim.saving, run);
    }
    if (2 * paired < all)
        VECTOR_PUSH(&outcomes->new_problems, problem);
    buffer_finish(&mark);
}

/* A problem is gone, or smaller, only if the new run would have shown all of it. */
static bool would_show(const struct gate *gate, enum trouble trouble) {
    const struct gate_side *const side = &gate->sides[SIDE_NEW];
    const enum metric needed = trouble == TROUBLE_FIRST_TOUCH ? METRIC_GPU_FAULTS
                               : trouble == TROUBLE_HOST_ONLY ? METRIC_CPU_FAULTS
                                                              : METRIC_HTOD_BYTES;
    return side->coverage->is_complete && gate->mismatch.size == 0 &&
           is_measured(&side->view->totals, needed);
}

static void settle_fate(struct outcome *outcome, const struct gate *gate) {
    const struct claim *const was = &outcome->problem->claim, *const left = &outcome->left;
    const bool is_smaller = left->bytes < was->bytes - was->bytes / SMALLER_SHARE ||
                            (left->saving.is_known &&
                             saving_likely_ns(&left->saving) < saving_likely_ns(&was->saving) / 2);
    if (outcome->fate == FATE_STILL_THERE && is_smaller)
        outcome->fate = FATE_SMALLER;
    if (outcome->fate != FATE_STILL_THERE && !would_show(gate, was->situation.trouble))
        outcome->fate = FATE_UNKNOWN;
}

static void compare_code(struct code_comparison *code, const struct gate *gate,
                         const struct array_pairs *arrays, enum dimension by) {
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        const struct view *const asked = gate->sides[side].view;
        struct view_options options = {{by}, 1, asked->options.filters, .sort = METRIC_COUNT};
        options.filters.allocation = NULL;
        view_init(&code->views[side], asked->profile, asked->run, &options);
    }
    comparison_init(&code->comparison, (const struct view *const[]){code->views, code->views + 1},
                    arrays);
    for (size_t i = 0; i < code->comparison.rows.count; i++) {
        struct compared_row *const row = &code->comparison.rows.items[i];
        const enum metric time = by == BY_KERNEL ? METRIC_GPU_TIME_NS : METRIC_WALL_NS;
        if (!row->is_in[SIDE_BASE] || row->metrics[SIDE_BASE].value[time] == 0 ||
            !is_measured(&row->metrics[SIDE_NEW], time))
            continue;
        const struct cell cell = view_key(&code->views[SIDE_BASE], row->row[SIDE_BASE]).cell;
        map_put_pointer(&code->rows, by == BY_KERNEL ? cell.kernel : cell.region, row);
    }
}

static void find_code(struct outcome *outcome, const struct outcomes *outcomes,
                      const struct findings *base, const struct profile *profile) {
    struct traffic_rows rows = {0};
    for (size_t i = 0; i < outcome->problem->findings.count; i++)
        traffic_rows_append(&rows, &base->all.items[outcome->problem->findings.items[i]].rows);
    const struct spots spots = spots_of(profile, &rows, COSTLY, false);
    struct map listed = {0};
    for (size_t i = 0; i < spots.all.count; i++) {
        const struct code *const code = &spots.all.items[i].code;
        const struct compared_row *const kernel =
            map_get(&outcomes->kernels.rows, code->kernel).pointer;
        const struct compared_row *const region =
            map_get(&outcomes->regions.rows, code->region).pointer;
        if (kernel && !map_exchange(&listed, (uintptr_t)kernel, 1))
            VECTOR_PUSH(&outcome->kernels, kernel);
        if (region && !map_exchange(&listed, (uintptr_t)region, 1))
            VECTOR_PUSH(&outcome->regions, region);
    }
    map_finish(&listed);
    free(spots.all.items);
    free(rows.all.items);
}

void outcomes_init(struct outcomes *outcomes, const struct gate *gate,
                   const struct findings findings[SIDE_COUNT], const struct array_pairs *arrays) {
    *outcomes = (struct outcomes){0};
    compare_code(&outcomes->kernels, gate, arrays, BY_KERNEL);
    compare_code(&outcomes->regions, gate, arrays, BY_REGION);
    const struct findings *const base = &findings[SIDE_BASE];
    for (size_t i = 0; i < base->problems.count; i++)
        VECTOR_PUSH(&outcomes->all, (struct outcome){&base->problems.items[i], .fate = FATE_GONE});
    struct pairing pairing = {.arrays = arrays};
    mark_base(&pairing, base);
    for (size_t i = 0; i < findings[SIDE_NEW].problems.count; i++)
        hand_out(outcomes, &pairing, findings, &findings[SIDE_NEW].problems.items[i],
                 gate->sides[SIDE_NEW].view->run);
    for (size_t i = 0; i < outcomes->all.count; i++) {
        settle_fate(&outcomes->all.items[i], gate);
        find_code(&outcomes->all.items[i], outcomes, base, arrays->profiles[SIDE_BASE]);
    }
    interner_finish(&pairing.marks);
    free(pairing.owners.items);
}

static void code_comparison_finish(struct code_comparison *code) {
    comparison_finish(&code->comparison);
    map_finish(&code->rows);
    for (enum run_side side = 0; side < SIDE_COUNT; side++)
        view_finish(&code->views[side]);
}

void outcomes_finish(struct outcomes *outcomes) {
    for (size_t i = 0; i < outcomes->all.count; i++) {
        free(outcomes->all.items[i].kernels.items);
        free(outcomes->all.items[i].regions.items);
    }
    free(outcomes->all.items);
    free(outcomes->new_problems.items);
    code_comparison_finish(&outcomes->kernels);
    code_comparison_finish(&outcomes->regions);
}
