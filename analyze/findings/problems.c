/* Each finding is tied to the things in the code that its remedy would change: the host functions
 * that touch its array, the line that allocates or prefetches it, or the full GPU. Findings with
 * the same first remedy that are tied to one thing are one problem. Ties chain together, so the
 * problems are the sets of a union-find.
 *
 * A dragged finding is an array that moves only along with a neighbour. It has no remedy of its
 * own, and joins the largest problem of the code that drags it. */
#include "analyze/findings/problems.h"

#include "analyze/model/site.h"

#include <stdlib.h>

/* A finding is tied to each function that causes at least 1/TYING_SHARE of its bytes. */
enum { TYING_SHARE = 8 };

enum thing { THE_RUN, FUNCTION, LINE, KERNEL, REGION, ARRAY };

struct grouping {
    const struct profile *profile;
    struct finding *findings;
    uint32_t *parents;   /* the union-find's parent of each finding */
    struct map holders;  /* edit and thing -> a finding tied to them, plus 1 */
    struct map draggers; /* thing -> its largest finding that can drag others, plus 1 */
};

static uint32_t root_of_tree(uint32_t *parents, uint32_t index) {
    while (parents[index] != index)
        index = parents[index] = parents[parents[index]];
    return index;
}

static uint64_t thing_of(enum thing thing, uint32_t id) {
    return (uint64_t)thing << 32 | id;
}

/* The user's function behind some code, or failing that its binary or line, kernel or region. */
static uint64_t function_of(const struct profile *profile, const struct code *code) {
    const uint32_t own = users_stack(profile, code);
    const struct frame *const frame = stack_frame(profile, own || code->kernel ? own : code->stack);
    if (frame)
        return frame->function ? thing_of(FUNCTION, frame->function)
                               : thing_of(LINE, frame->module ? frame->module : frame->location);
    return code->kernel ? thing_of(KERNEL, code->kernel) : thing_of(REGION, code->region);
}

static uint64_t line_of(const struct profile *profile, const struct code *code) {
    const struct frame *const frame = stack_frame(profile, users_stack(profile, code));
    return frame ? thing_of(LINE, frame->location) : function_of(profile, code);
}

/* Findings can be one problem only if this number is equal. All evictions share one, since the full
 * GPU causes them all; add_ties gives it to first uses that do not fit, too. */
static uint64_t edit_of(const struct claim *claim) {
    enum trouble trouble = claim->situation.trouble;
    enum remedy remedy = claim->plan.count ? claim->plan.steps[0].remedy : REMEDY_COUNT;
    trouble = trouble == TROUBLE_THRASHING ? TROUBLE_PING_PONG : trouble;
    remedy = remedy == REMEDY_PREFETCH_TO_HOST ? REMEDY_PREFETCH_TO_GPU : remedy;
    remedy = remedy == REMEDY_POOL ? REMEDY_HOIST : remedy;
    /* What GPUs write and what they only read have the same first remedy, but not the same next. */
    const uint64_t is_written = (claim->situation.pattern & SEVERAL_GPUS_WRITE) != 0;
    return trouble == TROUBLE_EVICTION ? trouble : is_written << 16 | (remedy + 1U) << 8 | trouble;
}

static void tie_as(struct grouping *grouping, uint32_t index, uint64_t edit, uint64_t thing) {
    const uint64_t other = map_exchange(&grouping->holders, edit << 40 | thing, index + 1);
    if (other)
        grouping->parents[root_of_tree(grouping->parents, index)] =
            root_of_tree(grouping->parents, (uint32_t)other - 1);
}

static void tie(struct grouping *grouping, uint32_t index, uint64_t thing) {
    tie_as(grouping, index, edit_of(&grouping->findings[index].claim), thing);
}

static int compare_sizes(const struct profile *profile, const struct finding *a,
                         const struct finding *b) {
    if (a->claim.bytes != b->claim.bytes)
        return COMPARE(a->claim.bytes, b->claim.bytes);
    const int order = profile_compare(profile, TABLE_ALLOCATIONS, b->allocation, a->allocation);
    return order ? order : COMPARE(b->claim.situation.pattern, a->claim.situation.pattern);
}

static void offer_as_dragger(struct grouping *grouping, uint32_t index, uint64_t thing) {
    const uint64_t other = map_get(&grouping->draggers, thing).number;
    if (!other || compare_sizes(grouping->profile, &grouping->findings[index],
                                &grouping->findings[other - 1]) > 0)
        map_put_number(&grouping->draggers, thing, index + 1);
}

/* Returns false if none of the rows' code is known. */
static bool tie_to_functions(struct grouping *grouping, uint32_t index, uint32_t legs) {
    const struct profile *const profile = grouping->profile;
    const struct finding *const finding = &grouping->findings[index];
    const struct spots spots = spots_of(profile, &finding->rows, legs, false);
    struct map bytes = {0};
    uint64_t all = 0, most = 0;
    for (size_t i = 0; i < spots.all.count; i++) {
        const uint64_t function = function_of(profile, &spots.all.items[i].code);
        const uint64_t sum =
            MAX(map_get(&bytes, function).number, 1) + spots.all.items[i].tally.bytes;
        all += spots.all.items[i].tally.bytes;
        if (function == thing_of(REGION, 0))
            continue;
        map_put_number(&bytes, function, sum);
        most = MAX(most, sum);
        if (legs == LEG(TO_HOST) && is_bouncing(finding->claim.situation.trouble))
            offer_as_dragger(grouping, index, function);
    }
    MAP_EACH (slot, &bytes) {
        if (slot->value.number >= MIN(most, all / TYING_SHARE))
            tie(grouping, index, slot->key);
    }
    map_finish(&bytes);
    free(spots.all.items);
    return most > 0;
}

static void tie_to_line(struct grouping *grouping, uint32_t index, uint32_t legs) {
    const struct code code = main_code(grouping->profile, &grouping->findings[index].rows, legs);
    tie(grouping, index, line_of(grouping->profile, &code));
}

static void tie_to_mates(struct grouping *grouping, uint32_t index,
                         const struct allocation *array) {
    const struct spots mates =
        spots_of(grouping->profile, &grouping->findings[index].rows, LEG(PAGE_MATE), false);
    tie(grouping, index, thing_of(ARRAY, array->name));
    for (size_t i = 0; i < mates.all.count; i++)
        tie(grouping, index, thing_of(ARRAY, mates.all.items[i].code.partner));
    free(mates.all.items);
}

static uint32_t allocating_stack(const struct profile *profile, const struct allocation *array) {
    const uint32_t line = array->caller ? array->caller : array->site;
    const uint32_t stack = stack_from_location(profile, array->stack, line);
    return stack_is_users(profile, stack) ? stack : 0;
}

static void tie_to_site(struct grouping *grouping, uint32_t index, const struct allocation *array) {
    const struct code code = {.stack = allocating_stack(grouping->profile, array)};
    tie(grouping, index, thing_of(LINE, array->site));
    tie(grouping, index, function_of(grouping->profile, &code));
}

/* Whether a first use is cured along with the evictions. Sparse pages that stay on the GPU take
 * little room, and their cure does not suit the other arrays. */
static bool is_part_of_crowding(const struct situation *situation) {
    const struct room *const room = &situation->platform->room;
    const pattern bits = situation->pattern;
    return bits & GPU_IS_FULL && (!(bits & IS_SPARSE) || bits & IS_REFETCHED) &&
           (bits & MISFITS || room->is_excess_used_in_place ||
            (bits & IS_REFETCHED && room->is_cheap_to_keep));
}

static void add_ties(struct grouping *grouping, uint32_t index) {
    const struct finding *const finding = &grouping->findings[index];
    const struct situation *const situation = &finding->claim.situation;
    const struct allocation *const array =
        profile_key(grouping->profile, TABLE_ALLOCATIONS, finding->allocation);
    switch (situation->trouble) {
    case TROUBLE_PING_PONG:
    case TROUBLE_THRASHING:
        if (!tie_to_functions(grouping, index, LEG(TO_HOST)))
            tie_to_functions(grouping, index, LEG(TO_GPU));
        break;
    case TROUBLE_FALSE_SHARING:
        tie_to_mates(grouping, index, array);
        if (situation->pattern & IS_ONE_OF_MANY)
            tie_to_functions(grouping, index, LEG(TO_HOST));
        else
            tie_to_line(grouping, index, LEG(TO_HOST));
        break;
    case TROUBLE_DEMAND:
    case TROUBLE_FIRST_TOUCH:
        if (is_part_of_crowding(situation))
            tie_as(grouping, index, TROUBLE_EVICTION, THE_RUN);
        else if (!(tie_to_functions(grouping, index, LEG(TO_HOST)) |
                   tie_to_functions(grouping, index, LEG(TO_GPU) | LEG(FAULT))))
            tie(grouping, index, THE_RUN);
        break;
    case TROUBLE_CHURN:
        offer_as_dragger(grouping, index, THE_RUN);
        tie_to_site(grouping, index, array);
        break;
    case TROUBLE_IDLE_PREFETCH:
    case TROUBLE_PAGEABLE_COPY:
        if (!tie_to_functions(grouping, index, LEG(CALL)))
            tie(grouping, index, THE_RUN);
        break;
    case TROUBLE_OVERWRITTEN_FILL:
    case TROUBLE_HOST_ONLY:
        tie_to_site(grouping, index, array);
        break;
    case TROUBLE_WASTED_PREFETCH:
    case TROUBLE_GPU_BOUNCE:
        tie_to_line(grouping, index,
                    situation->trouble == TROUBLE_GPU_BOUNCE ? MOVING : LEG(PREFETCH));
        break;
    case TROUBLE_HARMFUL_ADVICE:
        tie_to_line(grouping, index, LEG(ADVICE_CALL));
        break;
    case TROUBLE_REMOTE:
        if (situation->pattern & BY_EVICTION)
            tie_as(grouping, index, TROUBLE_EVICTION, THE_RUN);
        else if (!tie_to_functions(grouping, index, LEG(IN_PLACE)))
            tie(grouping, index, THE_RUN);
        break;
    default:
        tie(grouping, index, THE_RUN);
    }
}

/* Joins a dragged finding to the finding that drags it. If there is none, it gets the usual
 * remedies for a shared page. */
static void follow_dragger(struct grouping *grouping, uint32_t index) {
    struct finding *const finding = &grouping->findings[index];
    struct situation *const situation = &finding->claim.situation;
    const struct spots spots = spots_of(grouping->profile, &finding->rows, LEG(TO_HOST), false);
    uint64_t dragger =
        situation->pattern & BY_HEADERS ? map_get(&grouping->draggers, THE_RUN).number : 0;
    for (size_t i = 0; i < spots.all.count && !dragger; i++)
        dragger =
            map_get(&grouping->draggers, function_of(grouping->profile, &spots.all.items[i].code))
                .number;
    free(spots.all.items);
    if (dragger) {
        grouping->parents[index] = (uint32_t)dragger - 1;
        return;
    }
    situation->pattern &= ~IS_DRAGGED;
    finding->claim.plan = plan_for(situation);
    add_ties(grouping, index);
}

/* Whether `a` should lead a problem rather than `b`. The lead's remedy stands for all members,
 * which matters most among arrays that evict one another. */
static bool leads_better(const struct profile *profile, const struct finding *a,
                         const struct finding *b) {
    const bool a_is_evicted = a->claim.situation.trouble == TROUBLE_EVICTION;
    if (is_dragged(a) != is_dragged(b))
        return is_dragged(b);
    if (a_is_evicted != (b->claim.situation.trouble == TROUBLE_EVICTION))
        return a_is_evicted;
    if (a_is_evicted && (a->claim.plan.count > 0) != (b->claim.plan.count > 0))
        return a->claim.plan.count > 0;
    const pattern causes = OVERRIDES_ADVICE | IS_SPARSE | IS_FLOODED;
    if (!(a->claim.situation.pattern & causes) != !(b->claim.situation.pattern & causes))
        return a->claim.situation.pattern & causes;
    if (a_is_evicted && a->claim.situation.kept_bytes != b->claim.situation.kept_bytes)
        return a->claim.situation.kept_bytes > b->claim.situation.kept_bytes;
    return compare_sizes(profile, a, b) > 0;
}

/* A problem while its findings are being collected. */
struct gathering {
    const struct finding *lead;
    struct traffic_rows rows; /* of those that are not dragged */
    pattern patterns;
    pattern kept_patterns; /* of those that have a share to keep on the host */
    size_t count;
};

static uint32_t place_of(const struct profile *profile, const struct gathering *gathering) {
    static const uint32_t legs[TROUBLE_COUNT][2] = {
        [TROUBLE_FALSE_SHARING] = {LEG(TO_HOST)},
        [TROUBLE_HARMFUL_ADVICE] = {LEG(ADVICE_CALL)},
        [TROUBLE_THRASHING] = {LEG(TO_HOST)},
        [TROUBLE_WASTED_PREFETCH] = {LEG(PREFETCH), LEG(PREFETCH_TO_GPU_CALL)},
        [TROUBLE_EVICTION] = {LEG(TO_GPU) | LEG(PREFETCH), LEG(IN_PLACE)},
        [TROUBLE_REMOTE] = {LEG(IN_PLACE)},
        [TROUBLE_GPU_BOUNCE] = {MOVING},
        [TROUBLE_PING_PONG] = {LEG(TO_HOST)},
        [TROUBLE_FIRST_TOUCH] = {LEG(FAULT)},
        [TROUBLE_DEMAND] = {LEG(TO_HOST), LEG(TO_GPU)},
        [TROUBLE_IDLE_PREFETCH] = {LEG(CALL)},
        [TROUBLE_PAGEABLE_COPY] = {LEG(CALL)},
        [TROUBLE_OVERWRITTEN_FILL] = {LEG(FAULT), LEG(TO_HOST)},
    };
    const struct situation *const lead = &gathering->lead->claim.situation;
    const enum trouble trouble = lead->pattern & IS_FLOODED ? TROUBLE_FIRST_TOUCH : lead->trouble;
    const struct allocation *const array =
        profile_key(profile, TABLE_ALLOCATIONS, gathering->lead->allocation);
    if (legs[trouble][0] == 0)
        return array && trouble != TROUBLE_SHARED_GPU ? allocating_stack(profile, array) : 0;
    uint32_t place = 0;
    for (size_t i = 0; i < COUNT_OF(legs[trouble]) && !place; i++) {
        const struct code code = main_code(profile, &gathering->rows, legs[trouble][i]);
        place = users_stack(profile, &code);
    }
    return place;
}

/* A remedy that is unsafe for any member is dropped from the whole problem. */
static struct problem problem_from(const struct profile *profile,
                                   const struct gathering *gathering) {
    const pattern of_any = ACCESSES | FAULTS_TO_GPU | FAULTS_TO_HOST | REPEATS | NEEDS_POOL;
    const pattern unsafe = IS_SCATTERED | IS_SCATTERED_ON_HOST | VARIES_BY_STEP | ON_SEVERAL_GPUS |
                           GPU_IS_FULL | MISFITS;
    const struct claim *const lead = &gathering->lead->claim;
    struct problem problem = {.claim = {lead->situation, .plan = lead->plan,
                                        .recurrence = recurrence_of(profile, &gathering->rows,
                                                                    gathering->patterns & REPEATS)},
                              .place = place_of(profile, gathering)};
    struct situation *const situation = &problem.claim.situation;
    if (gathering->count == 1)
        return problem;
    if (situation->trouble == TROUBLE_EVICTION) {
        /* A prefetch of any array that is to stay on the host would bring it back. */
        situation->pattern |= gathering->kept_patterns & HAS_PREFETCH_TO_GPU;
    } else {
        situation->pattern |=
            gathering->patterns & (of_any | (is_bouncing(situation->trouble) ? unsafe : 0));
        situation->part_bytes = situation->host_part_bytes = 0;
    }
    problem.claim.plan = plan_for(situation);
    return problem;
}

static struct problem_list gather(struct grouping *grouping, size_t count) {
    VECTOR(struct gathering) gatherings = {0};
    struct map places = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct finding *const finding = &grouping->findings[i];
        const uint32_t root = root_of_tree(grouping->parents, i);
        if (!map_get(&places, root).number) {
            VECTOR_PUSH(&gatherings, (struct gathering){.lead = finding});
            map_put_number(&places, root, gatherings.count);
        }
        finding->problem = (uint32_t)map_get(&places, root).number - 1;
        struct gathering *const gathering = &gatherings.items[finding->problem];
        gathering->lead =
            leads_better(grouping->profile, finding, gathering->lead) ? finding : gathering->lead;
        if (is_dragged(finding))
            continue;
        traffic_rows_append(&gathering->rows, &finding->rows);
        traffic_rows_append(&gathering->rows, &finding->context);
        gathering->patterns |= finding->claim.situation.pattern;
        if (finding->claim.situation.kept_bytes > 0)
            gathering->kept_patterns |= finding->claim.situation.pattern;
        gathering->count++;
    }
    struct problem_list problems = {0};
    for (size_t i = 0; i < gatherings.count; i++) {
        VECTOR_PUSH(&problems.all, problem_from(grouping->profile, &gatherings.items[i]));
        free(gatherings.items[i].rows.all.items);
    }
    free(gatherings.items);
    map_finish(&places);
    return problems;
}

struct problem_list group_findings(struct finding_list *list, const struct profile *profile) {
    const size_t count = list->all.count;
    struct grouping grouping = {profile, list->all.items,
                                .parents = allocate(count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < count; i++)
        grouping.parents[i] = i;
    for (uint32_t i = 0; i < count; i++) {
        if (!is_dragged(&list->all.items[i]))
            add_ties(&grouping, i);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (is_dragged(&list->all.items[i]))
            follow_dragger(&grouping, i);
    }
    const struct problem_list problems = gather(&grouping, count);
    map_finish(&grouping.holders);
    map_finish(&grouping.draggers);
    free(grouping.parents);
    return problems;
}
