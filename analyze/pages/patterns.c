#include "analyze/pages/patterns.h"

#include "analyze/model/host_code.h"
#include "analyze/pages/manner.h"

const struct flow_entry *heaviest_entry(const struct life *life, enum traffic_class class,
                                        enum leg leg) {
    const struct flow_entry *heaviest = NULL;
    EACH_ENTRY (entry, life) {
        if (entry->class == class && entry->leg == leg && !(entry->circumstances & BY_HEADERS) &&
            (!heaviest || entry->tally.bytes > heaviest->tally.bytes))
            heaviest = entry;
    }
    return heaviest;
}

/* Those that held for most of the bytes. Advice counts as it stood on those pages when they moved.
 */
static pattern usual_circumstances(const struct study *study) {
    uint64_t bytes[HINT_KINDS + 1] = {0}, all = 0;
    EACH_ENTRY (entry, study->life) {
        if (entry->class != study->class || entry->leg >= COSTLY_LEGS)
            continue;
        all += entry->tally.bytes;
        for (pattern bits = entry->circumstances & (HAS_ADVICE | BY_COUNTERS); bits;
             bits &= bits - 1)
            bytes[__builtin_ctzll(bits)] += entry->tally.bytes;
    }
    pattern usual = pattern_if(2 * bytes[HINT_KINDS] > leg_bytes(study, LEG_TO_GPU), BY_COUNTERS);
    for (size_t bit = 0; bit < HINT_KINDS; bit++)
        usual |= pattern_if(2 * bytes[bit] > all, PATTERN_BIT(bit));
    return usual;
}

_Static_assert(BY_COUNTERS == PATTERN_BIT(HINT_KINDS), "it follows the hints");

/* Less than a page at a time is an end that moved with a neighbour's prefetch. */
static bool was_prefetched(const struct study *study, enum flow flow) {
    const struct tally moved = life_flow(study->life, flow);
    return moved.count > 0 &&
           moved.bytes / moved.count >= MIN(study->around->page_size, study->life->size);
}

static pattern calls_covering(const struct study *study, const struct marked_ranges *pages) {
    const struct advised *const calls = study->around->prefetches;
    const uint64_t base = study->life->base;
    if (!calls || !pages || pages->count == 0)
        return calls ? advised_kinds(calls, base, base + study->life->size) : 0;
    pattern kinds = 0;
    for (size_t i = 0; i < pages->count; i++)
        kinds |= advised_kinds(calls, base + pages->items[i].offset, base + pages->items[i].end);
    return kinds;
}

static pattern prefetches_made(const struct study *study) {
    if (!study->around->shows_prefetch_calls)
        return pattern_if(was_prefetched(study, FLOW_PREFETCH_TO_GPU) ||
                              was_prefetched(study, FLOW_REFETCH_BY_PREFETCH),
                          HAS_PREFETCH_TO_GPU) |
               pattern_if(was_prefetched(study, FLOW_PREFETCH_TO_HOST), HAS_PREFETCH_TO_HOST);
    const struct marked_ranges *const on_host =
        study->class == CLASS_COLD ? &study->life->census->sets[SET_READ_BACK] : study->pages;
    return (calls_covering(study, study->pages) & HAS_PREFETCH_TO_GPU) |
           (calls_covering(study, on_host) & HAS_PREFETCH_TO_HOST);
}

static bool was_evicted(const struct study *study) {
    return study->class == CLASS_EVICTED || leg_bytes(study, LEG_EVICTION) > 0 ||
           (is_first_use(study->class) && study->life->census->sets[SET_EVICTED].count > 0);
}

static void weigh_launches(const struct life *life, struct fit_evidence *evidence) {
    const uint64_t passes = life_flow(life, FLOW_PASSED).count;
    const struct tally steps = life_flow(life, FLOW_FETCHING_STEP);
    const uint64_t most = life->size - life->size / 4;
    evidence->kernel_bytes = life->kernel_bytes;
    evidence->has_company = life->kernel_bytes >= life->size + DRIVER_BLOCK_SIZE;
    evidence->hardly_stays = life->size > DRIVER_BLOCK_SIZE && steps.bytes / MAX(passes, 1) >= most;
    evidence->is_fetched_in_parts =
        passes > 0 && passes <= 2 * steps.count && steps.bytes / steps.count < most;
    if (evidence->is_fetched_in_parts)
        evidence->launch_bytes =
            steps.bytes / steps.count + life->kernel_bytes - MIN(life->size, life->kernel_bytes);
}

/* A prefetch makes its blocks the last to be evicted, even where it moves nothing. One before each
 * use can therefore push out parts that now stay, and pays only if most uses fault anyway. */
static pattern pattern_on_full_gpu(const struct study *study) {
    const struct life *const life = study->life;
    const uint64_t passes = life_flow(life, FLOW_PASSED).count;
    const struct tally steps = life_flow(life, FLOW_FETCHING_STEP);
    if (is_first_use(study->class))
        return pattern_if(passes > 0 && life_leg(life, CLASS_EVICTED, LEG_TO_GPU).bytes > 0,
                          IS_REFETCHED);
    return pattern_if(was_evicted(study) && steps.count > 0 && passes > 2 * steps.count &&
                          steps.bytes / steps.count < life->size - life->size / 4,
                      MOSTLY_STAYS);
}

static pattern fit_of(const struct study *study) {
    struct fit_evidence evidence = {study->class == CLASS_WASTED ? study->life->size
                                                                 : study->extent.bytes,
                                    .were_evicted = was_evicted(study)};
    weigh_launches(study->life, &evidence);
    struct tally all = {0};
    EACH_ENTRY (entry, study->life) {
        if (entry->class != study->class || entry->leg >= COSTLY_LEGS)
            continue;
        tally_add(&all, &entry->tally);
        if (entry->leg == LEG_TO_GPU || entry->flow == FLOW_FIRST_TOUCH)
            evidence.of_kernels |= capacity_of_kernel(study->life->capacity, &entry->code);
    }
    evidence.middle_step = (first_step_of(&all) + all.lateness) / 2;
    return capacity_fit(study->life->capacity, &evidence) | pattern_on_full_gpu(study);
}

/* A prefetch of all of it to each GPU in turn would drag it between them. */
static bool is_on_several_gpus(const struct life *life) {
    uint32_t device = 0;
    EACH_ENTRY (entry, life) {
        if (entry->code.device != 0 && device != 0 && entry->code.device != device)
            return true;
        device = entry->code.device ? entry->code.device : device;
    }
    return false;
}

/* One prefetch serves all steps if the data then stays on the GPU, is made by one kernel, or is one
 * block at most. An inferred range counts its steps in each block, so there they say nothing. */
static bool varies_by_step(const struct study *study) {
    const struct tally steps = life_flow(study->life, FLOW_FETCHING_STEP);
    const bool comes_back =
        flow_bytes(study, FLOW_EARLY_RETURN) > 0 &&
        flow_bytes(study, FLOW_RETURN) + flow_bytes(study, FLOW_THRASHED_RETURN) == 0;
    const struct tally touches = life_flow(study->life, FLOW_FIRST_TOUCH);
    const bool is_made_at_once =
        study->class == CLASS_FIRST_TOUCH && first_step_of(&touches) == touches.lateness;
    const bool stays = is_first_use(study->class) && !was_evicted(study) && !comes_back;
    const uint64_t bytes = study->extent.bytes;
    return !stays && !is_made_at_once && bytes > DRIVER_BLOCK_SIZE && steps.count > 0 &&
           study->around->kind != KIND_INFERRED && steps.bytes / steps.count < bytes - bytes / 4;
}

static bool is_unused_by_kernels(const struct life *life) {
    EACH_ENTRY (entry, life) {
        const bool is_fetch =
            entry->flow < MIGRATION_FLOWS && entry->leg == LEG_TO_GPU && entry->tally.bytes > 0;
        if (is_fetch || entry->flow == FLOW_FIRST_TOUCH)
            return false;
    }
    return life->passes == 0 && !(life->accesses & (GPU_READS | GPU_WRITES));
}

/* Whether a small array makes trips that the host's faults on its neighbours cause. Those take
 * back what a prefetch brings. */
static bool is_taken_along(const struct life *life) {
    const uint64_t departures = life_flow(life, FLOW_WASTE_PULLED_BACK).count > 0
                                    ? 1U + (life_flow(life, FLOW_EARLY_DEPARTURE).count > 0)
                                    : life_flow(life, FLOW_EARLY_RETURN).peak; /* at least */
    return life->shares_block && life->size < DRIVER_BLOCK_SIZE &&
           (has_class(life, CLASS_SHARED_PAGE) ||
            life_flow(life, FLOW_OWN_DEPARTURE).count < departures);
}

/* Finds a prefetch to the GPU that moved no data, of pages that the host then overwrites. Nothing
 * that a kernel did with them survives, so that prefetch may be unused. */
static pattern cold_pattern(const struct study *study) {
    const struct life *const life = study->life;
    const struct extent read_back =
        extent_of(&life->census->sets[SET_READ_BACK], life->size, study->around->kind);
    const bool may_be_unused = calls_covering(study, NULL) & HAS_PREFETCH_TO_GPU &&
                               is_unused_by_kernels(life) &&
                               (life->accesses & (HOST_READS | HOST_WRITES)) == HOST_WRITES;
    /* A prefetch of all that the host ever reads would then move far more than its faults do. */
    const struct tally departures = life_flow(life, FLOW_EARLY_DEPARTURE);
    const bool takes_little_each_time =
        departures.occasions >= STEPS_MIN &&
        departures.bytes / departures.occasions < read_back.bytes / 2;
    return pattern_if(read_back.is_part, IS_PART_ON_HOST) |
           pattern_if(takes_little_each_time, IN_SLICES_ON_HOST) |
           pattern_if(is_taken_along(life), IS_DRAGGED) |
           pattern_if(read_back.is_scattered, IS_SCATTERED_ON_HOST) |
           pattern_if(may_be_unused, MAY_BE_UNUSED) |
           pattern_if(may_be_unused && flow_bytes(study, FLOW_PREFETCH_TO_GPU) == 0, IS_MISPLACED);
}

static pattern wasted_pattern(const struct study *study) {
    const uint64_t pulled_back = leg_bytes(study, LEG_TO_HOST);
    if (leg_bytes(study, LEG_EVICTION) > pulled_back)
        return BY_EVICTION;
    return pattern_if(pulled_back >= flow_bytes(study, FLOW_PREFETCH_TO_GPU) &&
                          is_unused_by_kernels(study->life),
                      MAY_BE_UNUSED) |
           pattern_if(is_taken_along(study->life), IS_DRAGGED);
}

static pattern bouncing_pattern(const struct study *study) {
    const struct extent *const extent = &study->extent;
    const uint64_t size = study->life->size;
    const bool is_scalar =
        size <= SCALAR_BYTES ||
        (extent->is_part && extent->bytes <= SCALAR_PART_BYTES && extent->bytes <= size / 4);
    return FAULTS_TO_GPU | FAULTS_TO_HOST | REPEATS | pattern_if(is_scalar, IS_SCALAR) |
           pattern_if(extent->is_scattered, IS_SCATTERED_ON_HOST);
}

static pattern in_constructor(const struct study *study, enum leg leg) {
    const struct flow_entry *const first = heaviest_entry(study->life, study->class, leg);
    return pattern_if(
        first && is_view_constructor(profile_string(study->life->profile, first->code.kernel)),
        IN_CONSTRUCTOR);
}

static pattern own_pattern(const struct study *study) {
    const uint64_t fetched = leg_bytes(study, LEG_TO_GPU),
                   prefetched = leg_bytes(study, LEG_PREFETCH);
    const pattern moves = pattern_if(fetched > 0, FAULTS_TO_GPU) |
                          pattern_if(leg_bytes(study, LEG_TO_HOST) > 0, FAULTS_TO_HOST);
    const pattern repeats = pattern_if((fetched + prefetched) / 2 >= study->extent.bytes, REPEATS);
    switch (study->class) {
    case CLASS_COLD:
        return moves |
               pattern_if(flow_bytes(study, FLOW_ARRIVAL) / TRIPS_MIN >= study->extent.bytes,
                          REPEATS) |
               cold_pattern(study) | in_constructor(study, LEG_TO_GPU) |
               pattern_if(study->life->passes > 0 &&
                              study->life->passes <= life_flow(study->life, FLOW_ARRIVAL).occasions,
                          IS_USED_ONCE);
    case CLASS_FIRST_TOUCH:
        return FAULTS_TO_GPU | in_constructor(study, LEG_FAULT);
    case CLASS_BOUNCING:
    case CLASS_THRASHING:
        return bouncing_pattern(study);
    case CLASS_WASTED:
        return wasted_pattern(study) | pattern_if(prefetched / 2 >= study->extent.bytes, REPEATS);
    case CLASS_EVICTED:
        return moves | repeats;
    case CLASS_OVERWRITTEN:
        return in_constructor(study, LEG_FAULT);
    default:
        return REPEATS;
    }
}

static pattern in_place_pattern(const struct study *study) {
    const struct life *const life = study->life;
    const struct tally use = life_leg(life, CLASS_IN_PLACE, LEG_IN_PLACE);
    const bool is_evicted = life_flow(life, FLOW_IN_PLACE_EVICTED).count > use.count / 2;
    const uint64_t gpu_bytes = life->capacity->gpu_bytes;
    return (usual_circumstances(study) & HAS_ADVICE) | pattern_if(is_evicted, BY_EVICTION) |
           pattern_if(life->is_used_pinned, IS_PINNED_MEMORY) |
           pattern_if(life->is_unsampled && !life->is_used_pinned, IS_UNSAMPLED) |
           pattern_if(life_flow(life, FLOW_IN_PLACE_SPARSE).count > use.count / 2, IS_SPARSE) |
           pattern_if(use.bytes / 2 > use.peak, REPEATS) |
           pattern_if(does_host_take_turns(life), HOST_TAKES_TURNS) |
           pattern_if(life->is_crowded_out, GPU_IS_FULL) |
           pattern_if(gpu_bytes > 0 && use.peak > gpu_bytes, FIT_TOO_LARGE) |
           pattern_if(is_on_several_gpus(life), ON_SEVERAL_GPUS);
}

pattern pattern_of_class(const struct life *life, enum traffic_class class,
                         const struct surroundings *surroundings) {
    const pattern memory = pattern_if(surroundings->kind == KIND_SYSTEM, IS_SYSTEM_MEMORY);
    if (class == CLASS_HOST_ONLY || class == CLASS_CHURN)
        return memory | pattern_if(class == CLASS_CHURN, REPEATS);
    if (class == CLASS_IDLE_PREFETCH || class == CLASS_PAGEABLE_COPY)
        return REPEATS | pattern_if(class == CLASS_PAGEABLE_COPY,
                                    life_flow(life, FLOW_TO_PAGEABLE).bytes >
                                            life_flow(life, FLOW_FROM_PAGEABLE).bytes
                                        ? HOST_READS
                                        : HOST_WRITES);
    const enum page_set set = set_of_class(class);
    const struct marked_ranges *const pages = set < SET_COUNT ? &life->census->sets[set] : NULL;
    const struct study study = {life, class, surroundings, pages,
                                extent_of(pages, life->size, surroundings->kind)};
    if (class == CLASS_IN_PLACE)
        return (life->is_used_pinned ? 0 : memory) | in_place_pattern(&study);
    const pattern fit = fit_of(&study);
    return memory | life->accesses | usual_circumstances(&study) | prefetches_made(&study) | fit |
           manner_of(&study, fit) | pattern_if(life->kept_bytes > 0, PARTLY_PREFERS_HOST) |
           own_pattern(&study) | pattern_if(study.extent.is_part, IS_PART) |
           pattern_if(study.extent.is_scattered, IS_SCATTERED) |
           pattern_if((is_first_use(class) || class == CLASS_EVICTED) &&
                          life->size < COLD_BYTES_MIN / 2,
                      IS_TINY) |
           pattern_if(varies_by_step(&study), VARIES_BY_STEP) |
           pattern_if(is_on_several_gpus(life), ON_SEVERAL_GPUS);
}
