/* Where the log cannot tell two situations apart, the first remedy is harmless in both. One that is
 * not comes later, with its condition. */
#include "analyze/advice/plan.h"

/* A fault moves 64 KiB, so a scalar or two in a large array look like this much. */
enum { SCALAR_BYTES = 16 << 10, SCALAR_PART_BYTES = 128 << 10 };

static void add(struct plan *plan, enum remedy remedy, uint64_t bytes, const char *condition) {
    if (plan->count < STEPS_MAX)
        plan->steps[plan->count++] = (struct step){remedy, false, bytes, condition};
}

/* Managed memory keeps an atomic operation atomic between host and GPU. Pinned memory does so only
 * over a coherent link, and elsewhere loses updates. A CPU's atomics fault as plain writes. */
#define NO_ATOMICS "the host and the GPU do not both update it with atomics"
#define ADD_PINNED_IF(plan, situation, bytes, clause) \
    add(plan, REMEDY_USE_PINNED, bytes,               \
        may_lose_updates(situation) ? "if " clause " and " NO_ATOMICS : "if " clause)

static bool may_lose_updates(const struct situation *situation) {
    return !situation->platform.is_coherent && (situation->both_write || situation->has_atomics);
}

/* After an atomic fault its condition is in doubt, so something else has to come first. */
static void add_pinned(struct plan *plan, const struct situation *situation) {
    if (situation->has_atomics && plan->count == 0)
        add(plan, REMEDY_MOVE_STEP, 0, NULL);
    add(plan, REMEDY_USE_PINNED, situation->part.bytes,
        may_lose_updates(situation) ? "if " NO_ATOMICS : NULL);
}

static bool is_scalar(const struct situation *situation) {
    const uint64_t bytes = situation->part.bytes;
    return situation->size_bytes <= SCALAR_BYTES ||
           (bytes > 0 && bytes <= SCALAR_PART_BYTES && bytes <= situation->size_bytes / 4);
}

static bool may_advise(const struct situation *situation, uint32_t calls) {
    return (situation->calls_made & calls) != calls;
}

/* On a coherent machine the GPU reads what was evicted in place, without a record, and a prefetch
 * would only evict something else. */
bool would_prefetch_harm(const struct situation *situation) {
    const bool reads_in_place = situation->platform.is_coherent &&
                                situation->capacity.has_evictions &&
                                situation->capacity.has_unseen_reuse;
    return situation->fit == FIT_CONTENDED || (situation->fit != FIT_WELL && reads_in_place);
}

/* A prefetch of what does not fit evicts its own start, and then the faults come anyway. */
static void add_prefetch_to_gpu(struct plan *plan, const struct situation *situation,
                                const char *condition) {
    if (situation->part.is_scattered || would_prefetch_harm(situation))
        return;
    if (situation->fit != FIT_WELL || situation->varies_by_step)
        add(plan, REMEDY_PREFETCH_IN_TILES, 0, condition);
    else
        add(plan, REMEDY_PREFETCH_TO_GPU, situation->part.bytes, condition);
}

static void add_prefetches(struct plan *plan, const struct situation *situation,
                           const char *condition) {
    const size_t first = plan->count;
    const bool to_host = situation->moves_to_host && !situation->host_part.is_scattered;
    if (to_host && situation->host_gains_more)
        add(plan, REMEDY_PREFETCH_TO_HOST, situation->host_part.bytes, condition);
    if (situation->moves_to_gpu)
        add_prefetch_to_gpu(plan, situation, condition);
    if (to_host && !situation->host_gains_more)
        add(plan, REMEDY_PREFETCH_TO_HOST, situation->host_part.bytes, condition);
    if (plan->count == first + 2)
        plan->steps[first + 1].joins_last = true;
    if (situation->moves_to_gpu && situation->fit == FIT_DOUBTFUL && !situation->varies_by_step &&
        !situation->part.is_scattered && !would_prefetch_harm(situation))
        add(plan, REMEDY_PREFETCH_TO_GPU, situation->part.bytes,
            "if all of each kernel's data fits the GPU");
}

static void add_read_mostly(struct plan *plan, const struct situation *situation) {
    if (situation->is_only_read && may_advise(situation, CALL_READ_MOSTLY))
        add(plan, REMEDY_READ_MOSTLY, situation->part.bytes,
            "only if you know that nothing writes it any more");
}

static void add_unused(struct plan *plan) {
    add(plan, REMEDY_USE_PINNED, 0, "if no kernel uses it");
    add(plan, REMEDY_USE_HOST, 0, "if no CUDA call does either");
}

static void plan_flag(struct plan *plan, const struct situation *situation) {
    const bool may_keep = may_advise(situation, CALL_PREFER_HOST | CALL_ACCESSED_BY_GPU);
    const bool is_part = situation->part.bytes > 0;
    if (is_part && may_keep)
        add(plan, REMEDY_KEEP_ON_HOST, situation->part.bytes, NULL);
    const bool is_malloc_better = situation->platform.is_coherent && situation->kind != KIND_SYSTEM;
    if (is_malloc_better)
        add(plan, REMEDY_USE_HOST, situation->part.bytes, NULL);
    else
        add_pinned(plan, situation);
    if (!is_part && may_keep)
        add(plan, REMEDY_KEEP_ON_HOST, 0, NULL);
}

static void plan_array_bouncing(struct plan *plan, const struct situation *situation) {
    const enum answer may_keep =
        situation->capacity.has_evictions || situation->has_several_gpus ||
                !may_advise(situation, CALL_PREFER_GPU | CALL_ACCESSED_BY_HOST)
            ? ANSWER_NO
            : situation->platform.host_maps_gpu;
    if (may_keep == ANSWER_YES)
        add(plan, REMEDY_KEEP_ON_GPU, situation->part.bytes, NULL);
    add(plan, REMEDY_MOVE_STEP, 0, NULL);
    add_prefetches(plan, situation, NULL);
    if (may_keep == ANSWER_MAYBE)
        add(plan, REMEDY_KEEP_ON_GPU, situation->part.bytes,
            "if the GPU's memory is a NUMA node (numactl -H)");
    if (situation->problem == PROBLEM_THRASHING)
        ADD_PINNED_IF(plan, situation, situation->part.bytes, "both must use it at the same time");
}

static void plan_bouncing(struct plan *plan, const struct situation *situation) {
    const uint64_t bytes = situation->part.bytes;
    if (situation->shares_page)
        add(plan, REMEDY_PAD, 0, NULL);
    if (situation->host_is_mpi != ANSWER_NO) {
        if (situation->has_atomics)
            add_prefetches(plan, situation, NULL);
        add_pinned(plan, situation);
        add(plan, REMEDY_USE_DEVICE, bytes, "if your MPI is GPU-aware and no host code touches it");
        if (situation->host_is_mpi == ANSWER_MAYBE && !is_scalar(situation) &&
            !situation->has_atomics)
            add_prefetches(plan, situation, "if the copy is your own");
    } else if (!is_scalar(situation)) {
        plan_array_bouncing(plan, situation);
    } else if (situation->problem == PROBLEM_THRASHING) {
        plan_flag(plan, situation);
    } else {
        /* A copy in each direction is not atomic either. */
        add(plan, REMEDY_COPY_EXPLICITLY, bytes,
            situation->has_atomics && situation->both_write
                ? "if the host never updates it while a kernel runs"
                : NULL);
        ADD_PINNED_IF(plan, situation, bytes, "kernels touch it only a few times each");
    }
    add_read_mostly(plan, situation);
}

static bool is_device_memory_to_blame(const struct capacity *capacity) {
    return capacity->excess_bytes > 0 && capacity->device_site_bytes >= capacity->excess_bytes &&
           capacity->device_bytes >= capacity->room_bytes / 4;
}

bool capacity_has_remedy(const struct capacity *capacity) {
    return capacity->is_cheap_to_keep || is_device_memory_to_blame(capacity);
}

static void plan_eviction(struct plan *plan, const struct situation *situation) {
    const struct capacity *const capacity = &situation->capacity;
    const uint64_t to_free = MIN(capacity->excess_bytes, capacity->device_site_bytes);
    const bool may_keep = situation->kept_bytes > 0;
    if (is_device_memory_to_blame(capacity))
        add(plan, REMEDY_FREE_DEVICE_MEMORY, to_free, NULL);
    if (may_keep && capacity->is_cheap_to_keep)
        add(plan, REMEDY_KEEP_ON_HOST, situation->kept_bytes, NULL);
    if (!situation->moves_to_gpu)
        return;
    add_prefetches(plan, situation, NULL);
    if (!is_device_memory_to_blame(capacity) && to_free > 0 &&
        to_free >= capacity->excess_bytes / 4)
        add(plan, REMEDY_FREE_DEVICE_MEMORY, to_free, NULL);
    if (may_keep && !capacity->is_cheap_to_keep && plan->count > 0)
        add(plan, REMEDY_KEEP_ON_HOST, situation->kept_bytes,
            "if kernels use each byte only once or twice while it is on the GPU");
}

static void plan_wasted_prefetch(struct plan *plan, const struct situation *situation) {
    if (situation->may_be_unused || (situation->is_evicted && would_prefetch_harm(situation))) {
        add(plan, REMEDY_REMOVE_PREFETCH, situation->part.bytes, NULL);
        return;
    }
    const bool is_too_large = situation->is_evicted && situation->fit == FIT_TOO_LARGE;
    add(plan, is_too_large ? REMEDY_PREFETCH_IN_TILES : REMEDY_MOVE_PREFETCH, 0, NULL);
}

static void plan_gpu_bounce(struct plan *plan, const struct situation *situation) {
    add(plan, REMEDY_SPLIT_BY_GPU, situation->part.bytes, NULL);
    if (situation->is_dragged)
        add(plan, REMEDY_REMOVE_PREFETCH, 0, "if each GPU keeps to its own part");
    else if (may_advise(situation, CALL_PREFER_GPU | CALL_ACCESSED_BY_GPU))
        add(plan, REMEDY_KEEP_ON_GPU, situation->part.bytes,
            "if both need the same pages and have peer access");
    add_read_mostly(plan, situation);
}

/* Hoisting inside a helper would make all its arrays the same memory. */
static void plan_churn(struct plan *plan, const struct situation *situation) {
    if (situation->is_host_only)
        add(plan, REMEDY_USE_HOST, 0, NULL);
    add(plan, situation->needs_pool ? REMEDY_POOL : REMEDY_HOIST, 0, NULL);
    add(plan, situation->needs_pool ? REMEDY_HOIST : REMEDY_POOL, 0, NULL);
}

/* Moving or pinning a whole array can do harm where only a part of it is concerned. */
static void doubt_extent(struct plan *plan) {
    for (struct step *step = plan->steps; step < plan->steps + plan->count; step++) {
        const enum remedy remedy = step->remedy;
        if (!step->condition && (is_prefetch(remedy) || remedy == REMEDY_USE_PINNED ||
                                 remedy == REMEDY_KEEP_ON_HOST || remedy == REMEDY_KEEP_ON_GPU))
            step->condition = "if all of it moves, which the lost records leave open";
    }
}

struct plan plan_for(const struct situation *situation) {
    struct plan plan = {0};
    switch (situation->problem) {
    case PROBLEM_SHARED_GPU:
        if (situation->platform.has_gpu_for_each_rank)
            add(&plan, REMEDY_ONE_GPU_PER_RANK, 0, NULL);
        break;
    case PROBLEM_FALSE_SHARING:
        add(&plan, REMEDY_PAD, 0, NULL);
        ADD_PINNED_IF(&plan, situation, 0, "both sides use the same small array");
        break;
    case PROBLEM_HOST_ONLY:
        add(&plan, REMEDY_USE_HOST, 0, NULL);
        break;
    case PROBLEM_HARMFUL_ADVICE:
        add(&plan, REMEDY_REMOVE_ADVICE, 0, NULL);
        break;
    case PROBLEM_THRASHING:
    case PROBLEM_BOUNCING:
        plan_bouncing(&plan, situation);
        break;
    case PROBLEM_WASTED_PREFETCH:
        plan_wasted_prefetch(&plan, situation);
        break;
    case PROBLEM_EVICTION:
        plan_eviction(&plan, situation);
        break;
    case PROBLEM_GPU_BOUNCE:
        plan_gpu_bounce(&plan, situation);
        break;
    case PROBLEM_CHURN:
        plan_churn(&plan, situation);
        break;
    case PROBLEM_COLD:
        add_prefetches(&plan, situation, NULL);
        if (situation->may_be_unused)
            add_unused(&plan);
        break;
    case PROBLEM_MISPLACED:
        if (situation->calls_made & CALL_PREFER_GPU)
            add(&plan, REMEDY_REMOVE_ADVICE, 0, NULL);
        add_unused(&plan);
        break;
    case PROBLEM_REMOTE:
        add_prefetches(&plan, situation, "if kernels use it more than once");
        break;
    }
    if (situation->part.is_unknown || situation->host_part.is_unknown)
        doubt_extent(&plan);
    return plan;
}

#define REMEDY_ROW(NAME, id, cure) {id, CURE_##cure},
static const struct {
    const char *id;
    enum cure cure;
} remedies[REMEDY_COUNT] = {REMEDIES(REMEDY_ROW)};

enum cure plan_cure(const struct plan *plan, const struct situation *situation) {
    if (plan->count == 0 || situation->problem == PROBLEM_REMOTE)
        return CURE_UNKNOWN;
    /* That traffic is already in bulk, and tiles stop it. */
    return situation->problem == PROBLEM_WASTED_PREFETCH ? CURE_REMOVES
                                                         : remedies[plan->steps[0].remedy].cure;
}

const char *remedy_id(enum remedy remedy) {
    return remedies[remedy].id;
}
