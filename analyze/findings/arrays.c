/* Makes an array's findings from its classified traffic. Its instances, over all ranks, can have
 * had one class of traffic in several patterns. Patterns that call for the same remedies are one
 * finding. */
#include "analyze/findings/arrays.h"

#include "analyze/base/strings.h"

#include <stdlib.h>

enum { REMOTE_BYTES_MIN = 16 << 20, REMOTE_PERCENT_MIN = 90 };

/* Pageable copies are reported once they take 1/NOTABLE_COPY_SHARE of the run. */
enum { NOTABLE_COPY_SHARE = 20 };

/* Linux moves malloc memory page by page, which may be this many times slower than a prefetch of
 * managed memory. */
enum { PREFETCH_MARGIN = 3 };

static const enum trouble troubles[CLASS_COUNT] = {
    [CLASS_COLD] = TROUBLE_DEMAND,
    [CLASS_FIRST_TOUCH] = TROUBLE_FIRST_TOUCH,
    [CLASS_BOUNCING] = TROUBLE_PING_PONG,
    [CLASS_THRASHING] = TROUBLE_THRASHING,
    [CLASS_SHARED_PAGE] = TROUBLE_FALSE_SHARING,
    [CLASS_EVICTED] = TROUBLE_EVICTION,
    [CLASS_WASTED] = TROUBLE_WASTED_PREFETCH,
    [CLASS_BETWEEN_GPUS] = TROUBLE_GPU_BOUNCE,
    [CLASS_WRITTEN_COPIES] = TROUBLE_HARMFUL_ADVICE,
    [CLASS_CHURN] = TROUBLE_CHURN,
    [CLASS_HOST_ONLY] = TROUBLE_HOST_ONLY,
    [CLASS_IN_PLACE] = TROUBLE_REMOTE,
    [CLASS_OVERWRITTEN] = TROUBLE_OVERWRITTEN_FILL,
    [CLASS_IDLE_PREFETCH] = TROUBLE_IDLE_PREFETCH,
    [CLASS_PAGEABLE_COPY] = TROUBLE_PAGEABLE_COPY,
};

/* Each of these bits says that something did not happen, which cannot be known if records were
 * lost. */
#define ABSENCES                                                                        \
    (IS_PART | IS_PART_ON_HOST | IS_SCATTERED | IS_SCATTERED_ON_HOST | VARIES_BY_STEP | \
     MAY_BE_UNUSED | IS_MISPLACED | NO_GPU_USE | IN_SLICES | IN_SLICES_ON_HOST)

struct array {
    const struct run_setting *setting;
    uint32_t id;
    const struct allocation *key;
    struct allocation_values values;
};

/* The part of the array that a finding is about. If the instances each use a different part, the
 * union of those is more than any one needs, so only the largest one's size is given. */
static struct portion part_of(const struct array *array, const struct finding *finding,
                              enum page_set set, bool is_part, uint32_t extent_leg) {
    const struct fact_index *const index = array->setting->index;
    if (set == SET_COUNT || index->has_holes || !(is_part || finding->pool))
        return (struct portion){0};
    const struct portion all = portion_of(index, array->id, 1U << set);
    const uint64_t largest = traffic_sum(index->profile, &finding->rows, extent_leg).peak;
    return finding->pool || (all.count > 0 && all.bytes / 2 <= largest)
               ? all
               : (struct portion){.bytes = largest};
}

/* A View's own allocation may hold no name, but its kernels show Kokkos. */
static bool is_view(const struct array *array, const struct finding *finding) {
    const struct profile *const profile = array->setting->index->profile;
    if (array->values.traits & ALLOCATION_IS_VIEW ||
        finding->claim.situation.pattern & IN_CONSTRUCTOR)
        return true;
    const uint32_t kernel =
        array->key->stack ? 0 : main_code(profile, &finding->rows, LEG(TO_GPU)).kernel;
    return strstr(or_empty(profile_string(profile, kernel)), "Kokkos::Impl::") != NULL;
}

/* An import does not show what each launch is passed. There, an array counts as used in slices if
 * its first uses recur in many steps of a loop. */
static bool shows_slices(const struct array *array, const struct finding *finding) {
    const struct profile *const profile = array->setting->index->profile;
    const struct run *const run = array->setting->run;
    if (run->origins & 1U << UM_ORIGIN_COLLECTOR || !is_cold(finding->claim.situation.trouble) ||
        array->values.instances > MAX(run->active_processes, 1))
        return false;
    const struct recurrence when = recurrence_of(profile, &finding->rows, false);
    return when.recurs == ANSWER_YES && when.affected >= STEPS_MIN &&
           traffic_sum(profile, &finding->rows, LEG(EXTENT)).peak / when.affected >
               DRIVER_BLOCK_SIZE;
}

/* Fills in everything that follows from the finding's rows and pattern. */
static void assess(const struct array *array, enum traffic_class class, struct finding *finding) {
    const struct profile *const profile = array->setting->index->profile;
    struct claim *const claim = &finding->claim;
    struct situation *const situation = &claim->situation;
    const pattern bits = situation->pattern;
    finding->pool = main_code(profile, &finding->rows, LEG(EXTENT)).partner;
    finding->host_part = finding->part =
        part_of(array, finding, set_of_class(class), bits & IS_PART, LEG(EXTENT));
    if (class == CLASS_COLD) {
        finding->host_part =
            bits & FAULTS_TO_HOST
                ? part_of(array, finding, SET_READ_BACK, bits & IS_PART_ON_HOST, LEG(HOST_EXTENT))
                : (struct portion){0};
        finding->part = bits & FAULTS_TO_GPU ? finding->part : finding->host_part;
    }
    const struct tally involved =
        traffic_sum(profile, &finding->rows, (COSTLY & ~FIRST_USES) | LEG(ALLOCATION));
    if (class == CLASS_COLD && bits & FAULTS_TO_GPU && finding->part.bytes > 0 &&
        finding->part.count == 0 && !finding->pool)
        situation->pattern |= VARIES_BY_STEP;
    if (shows_slices(array, finding))
        situation->pattern |= IN_SLICES | VARIES_BY_STEP;
    situation->part_bytes = finding->part.bytes;
    situation->host_part_bytes = finding->host_part.bytes;
    situation->kept_bytes =
        class == CLASS_EVICTED ? map_get(&array->setting->kept_bytes, array->id).number : 0;
    situation->host_gains_more =
        class == CLASS_COLD && involved.host_spared_ns > involved.gpu_spared_ns;
    situation->does_prefetch_pay =
        class == CLASS_IN_PLACE &&
        involved.gpu_wait_ns / PREFETCH_MARGIN > time_to_move_ns(profile, &finding->rows);
    situation->spare_room =
        room_for_temporary(&situation->platform->room, array->values.size_bytes);
    situation->is_mixed_row = array->values.traits & ALLOCATION_MEETS_GPU;
    situation->is_view = is_view(array, finding);
    claim->plan = plan_for(situation);
    claim->bytes = traffic_sum(profile, &finding->rows, MOVING).bytes;
    claim->cost_ns = class == CLASS_IN_PLACE ? 0 : MAX(involved.stall_ns, involved.copy_ns);
    claim->has_cost = class != CLASS_HOST_ONLY && class != CLASS_IN_PLACE;
}

static struct situation situation_of(const struct run_setting *setting,
                                     const struct traffic_key *key) {
    struct situation situation = {troubles[key->class], pattern_of(key) | setting->of_every_array,
                                  .platform = setting->platform};
    situation.pattern &= PATTERN_BIT(PATTERN_BITS) - 1;
    if (!setting->index->has_holes)
        return situation;
    situation.is_extent_unknown = situation.pattern & (IS_PART | IS_PART_ON_HOST | IS_SCATTERED);
    if (situation.pattern & IS_PART)
        situation.pattern &= ~IS_SCALAR;
    situation.pattern &= ~(ABSENCES | pattern_if(key->class != CLASS_IN_PLACE, IS_SPARSE));
    return situation;
}

static bool is_worth_telling(const struct array *array, const struct finding *finding) {
    const struct run_setting *const setting = array->setting;
    const struct situation *const situation = &finding->claim.situation;
    const struct room *const room = &setting->platform->room;
    const struct tally sum = traffic_sum(setting->index->profile, &finding->rows,
                                         COSTLY | LEG(THRASH_FLAG) | LEG(ALLOCATION));
    switch (sum.count + situation->kept_bytes > 0 ? situation->trouble : TROUBLE_COUNT) {
    case TROUBLE_PAGEABLE_COPY:
        return setting->pageable_copy_ns >= setting->run->active_ns / NOTABLE_COPY_SHARE;
    case TROUBLE_IDLE_PREFETCH:
    case TROUBLE_OVERWRITTEN_FILL:
    case TROUBLE_FIRST_TOUCH: /* A fault or call whose migrations were lost would look the same. */
        return !setting->index->has_holes;
    /* Without allocation records, the only sign of churn is that no page came back, and lost
     * records could hide that. */
    case TROUBLE_CHURN:
        return !setting->index->has_holes || array->key->kind != KIND_INFERRED;
    case TROUBLE_HOST_ONLY: /* Another rank may hand the very same array to its GPU. */
        return situation->pattern & HAS_SIBLINGS_ON_GPU ||
               !(array->values.traits & ALLOCATION_MEETS_GPU ||
                 map_get(&setting->gpu_stacks, array->key->stack).number);
    /* If the program prefetches before each use, it already has the cure for a large excess. */
    case TROUBLE_EVICTION:
        if (sum.count == 0)
            return room->is_cheap_to_keep;
        return situation->pattern & (FAULTS_TO_GPU | OVERRIDES_ADVICE) ||
               (situation->pattern & HAS_READ_MOSTLY && room->peaks.room_bytes == 0) ||
               room->is_cheap_to_keep || room->is_device_memory_to_blame;
    case TROUBLE_WASTED_PREFETCH:
    case TROUBLE_DEMAND: /* While it is dragged along, no prefetch can help it. */
        return !(situation->pattern & IS_DRAGGED);
    case TROUBLE_REMOTE: /* Evicted arrays are cured by the remedy for the full GPU. */
        return situation->pattern & BY_EVICTION ? room->kept_bytes > 0
                                                : finding->claim.plan.count > 0;
    default:
        return sum.count > 0;
    }
}

static bool are_alike(const struct claim *a, const struct claim *b) {
    const pattern kept_apart = IS_PART | IS_PART_ON_HOST | IS_DRAGGED | BY_HEADERS;
    return a->situation.trouble == b->situation.trouble && are_plans_alike(&a->plan, &b->plan) &&
           !((a->situation.pattern ^ b->situation.pattern) & kept_apart);
}

/* `first` is where this array's findings begin. */
static void add_finding(struct finding_list *list, size_t first, const struct array *array,
                        enum traffic_class class, struct finding *finding) {
    assess(array, class, finding);
    struct finding *like = NULL;
    for (size_t i = first; i < list->all.count && !like; i++)
        like = are_alike(&list->all.items[i].claim, &finding->claim) ? &list->all.items[i] : NULL;
    const bool is_told = is_worth_telling(array, finding);
    if (is_told && !like) {
        VECTOR_PUSH(&list->all, *finding);
        return;
    }
    if (is_told) {
        const struct plan plan = like->claim.plan;
        if (finding->claim.bytes > like->claim.bytes)
            like->claim.situation = finding->claim.situation;
        traffic_rows_append(&like->rows, &finding->rows);
        traffic_rows_append(&like->context, &finding->context);
        assess(array, class, like);
        like->claim.plan = are_plans_alike(&plan, &like->claim.plan) ? like->claim.plan : plan;
    }
    finding_finish(finding);
}

/* Keeps only the rows inside --region, and returns whether there are any. The classes still come
 * from the whole run, since a region often sees only one half of a round trip. */
static bool narrow_to_scope(const struct run_setting *setting, struct finding *finding) {
    if (!setting->scope->filters.region)
        return true;
    const struct profile *const profile = setting->index->profile;
    const struct traffic_rows all = finding->rows;
    finding->rows = (struct traffic_rows){0};
    uint32_t legs_inside = 0;
    for (size_t i = 0; i < all.all.count; i++) {
        const struct traffic_key *const key = traffic_key_at(profile, all.all.items[i]);
        if (key->leg >= COSTLY_LEGS || selection_has_region(setting->scope, key->code.region)) {
            VECTOR_PUSH(&finding->rows.all, all.all.items[i]);
            legs_inside |= key->leg < COSTLY_LEGS ? 1U << key->leg : 0;
        }
    }
    for (size_t i = 0; i < all.all.count; i++) {
        const uint32_t leg = traffic_key_at(profile, all.all.items[i])->leg;
        if (leg < COSTLY_LEGS && !(legs_inside >> leg & 1))
            VECTOR_PUSH(&finding->context.all, all.all.items[i]);
    }
    free(all.all.items);
    return legs_inside != 0;
}

static void find_in_traffic(struct finding_list *list, const struct array *array) {
    const struct fact_index *const index = array->setting->index;
    const struct row_ids rows = rows_of(index, TABLE_TRAFFIC, array->id);
    const size_t first = list->all.count;
    for (size_t i = 0; i < rows.count;) {
        const struct traffic_key *const key = traffic_key_at(index->profile, rows.ids[i]);
        if (key->class == CLASS_NONE || key->class >= CLASS_COUNT) {
            i++;
            continue;
        }
        struct finding finding = {.claim.situation = situation_of(array->setting, key),
                                  .allocation = array->id};
        for (; i < rows.count; i++) {
            const struct traffic_key *const next = traffic_key_at(index->profile, rows.ids[i]);
            if (next->class != key->class || pattern_of(next) != pattern_of(key))
                break;
            VECTOR_PUSH(&finding.rows.all, rows.ids[i]);
        }
        if (narrow_to_scope(array->setting, &finding))
            add_finding(list, first, array, key->class, &finding);
        else
            finding_finish(&finding);
    }
}

/* Finds arrays that stay on the host from residency samples, for logs that do not show what kernels
 * were passed. This needs a GPU that is a NUMA node, or the samples could never show memory on
 * it. */
static void find_in_samples(struct finding_list *list, const struct array *array) {
    const struct fact_index *const index = array->setting->index;
    if (array->key->kind != KIND_SYSTEM || array->values.size_bytes < REMOTE_BYTES_MIN ||
        !array->setting->run->has_gpu_node || array->setting->run->measured_times & ARRAY_TIME ||
        busy_percent_on_host(index, array->id) < REMOTE_PERCENT_MIN)
        return;
    const pattern fit = room_fit(&array->setting->platform->room, array->values.size_bytes);
    struct claim claim = {.situation = {TROUBLE_REMOTE, FAULTS_TO_GPU | IS_SYSTEM_MEMORY | fit,
                                        array->setting->platform,
                                        .is_view = array->values.traits & ALLOCATION_IS_VIEW}};
    claim.plan = plan_for(&claim.situation);
    VECTOR_PUSH(&list->all, (struct finding){claim, .allocation = array->id});
}

struct finding_list find_in_arrays(const struct run_setting *setting) {
    const struct profile *const profile = setting->index->profile;
    struct finding_list list = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        struct array array = {setting, id, .key = profile_key(profile, TABLE_ALLOCATIONS, id)};
        profile_values(profile, TABLE_ALLOCATIONS, id, &array.values);
        find_in_traffic(&list, &array);
        find_in_samples(&list, &array);
    }
    return list;
}
