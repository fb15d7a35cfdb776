/* The table of remedies. A situation is a trouble and some traits, and its plan is the rules that
 * apply to it, in the table's order.
 *
 * Where the log cannot tell two situations apart, the first remedy is one that is harmless in both.
 * A remedy that could do harm in one of them comes later, with the condition under which it is
 * safe. */
#include "analyze/advice/plan.h"

/* A set of traits holds the bits of a pattern, and the further bits defined here. */
typedef unsigned __int128 traits;
#define TRAIT(number) ((traits)1 << (64 + (number)))
#define NOTHING_YET TRAIT(0) /* no earlier rule has applied */
#define HOST_MAPS_GPU TRAIT(1)
#define HOST_MAY_MAP_GPU TRAIT(2)
#define MALLOC_WOULD_DO TRAIT(3) /* the GPU can use malloc memory, and the array is not in it */
#define GPU_FOR_EACH_RANK TRAIT(4)
#define BOTH_MAY_WRITE TRAIT(5)
#define ONLY_READ TRAIT(6) /* as far as faults show */
#define KEPT_ON_HOST TRAIT(7)
#define KEPT_ON_GPU TRAIT(8)
#define KEPT_ON_A_PEER TRAIT(9)
#define PREFETCH_HARMS TRAIT(10)
#define NEEDS_TILES TRAIT(11)
#define HOST_GAINS_MORE TRAIT(12)
#define HAS_SHARE_TO_KEEP TRAIT(13)
#define CHEAP_TO_KEEP TRAIT(14)
#define DEVICE_MEMORY_TO_BLAME TRAIT(15)
#define FREEING_HELPS TRAIT(16)
#define HOST_MAY_USE_MPI TRAIT(17)
#define WANTS_POOL TRAIT(18)
#define MIXED_ROW TRAIT(19)
#define HAS_GPU_NODE TRAIT(20)
#define PREFETCH_PAYS TRAIT(21)
#define KEPT_BY_ADVICE TRAIT(22)
#define EXCESS_USED_IN_PLACE TRAIT(23)
#define REFUSES_HINTS TRAIT(24)
#define IS_COHERENT TRAIT(25)
#define FOLLOWS_KEEPING TRAIT(26) /* the last step keeps pages on the host */
#define ROOM_TO_HOIST TRAIT(27)
#define ROOM_TO_POOL TRAIT(28)
#define LACKS_ROOM TRAIT(29)

static traits trait_if(bool holds, traits bits) {
    return holds ? bits : 0;
}

static bool has_all(traits bits, traits wanted) {
    return (bits & wanted) == wanted;
}

static bool may_write(pattern bits, pattern reads, pattern writes) {
    return bits & (writes | UNKNOWN_ACCESS) || !(bits & reads);
}

static traits traits_of_use(pattern bits, enum trouble trouble) {
    const pattern reads = trouble == TROUBLE_PING_PONG ? GPU_READS | HOST_READS : GPU_READS;
    return trait_if(may_write(bits, HOST_READS, HOST_WRITES) &&
                        may_write(bits, GPU_READS, GPU_WRITES),
                    BOTH_MAY_WRITE) |
           trait_if(has_all(bits, reads) && !(bits & (HOST_WRITES | GPU_WRITES | UNKNOWN_ACCESS)),
                    ONLY_READ) |
           trait_if(has_all(bits, HAS_PREFER_HOST | HAS_ACCESSED_BY_GPU), KEPT_ON_HOST) |
           trait_if(has_all(bits, HAS_PREFER_GPU | HAS_ACCESSED_BY_HOST), KEPT_ON_GPU) |
           trait_if(has_all(bits, HAS_PREFER_GPU | HAS_ACCESSED_BY_GPU), KEPT_ON_A_PEER) |
           trait_if(bits & (MISFITS | VARIES_BY_STEP | ON_SEVERAL_GPUS), NEEDS_TILES) |
           trait_if(bits & (HAS_PREFER_HOST | HAS_ACCESSED_BY_GPU), KEPT_BY_ADVICE) |
           trait_if(bits & (HOST_IS_MPI | HOST_MAY_BE_MPI), HOST_MAY_USE_MPI);
}

static traits traits_of(const struct situation *situation) {
    const struct platform *const platform = situation->platform;
    const struct room *const room = &platform->room;
    const pattern bits = situation->pattern;
    return bits | traits_of_use(bits, situation->trouble) |
           trait_if(platform->host_maps_gpu == ANSWER_YES, HOST_MAPS_GPU) |
           trait_if(platform->host_maps_gpu == ANSWER_MAYBE, HOST_MAY_MAP_GPU) |
           trait_if(platform->is_coherent && !(bits & IS_SYSTEM_MEMORY), MALLOC_WOULD_DO) |
           trait_if(platform->has_gpu_for_each_rank, GPU_FOR_EACH_RANK) |
           trait_if(would_prefetch_harm(room, bits, platform->is_coherent), PREFETCH_HARMS) |
           trait_if(platform->has_gpu_node, HAS_GPU_NODE) |
           trait_if(platform->refuses_hints, REFUSES_HINTS) |
           trait_if(platform->is_coherent, IS_COHERENT) |
           trait_if(situation->does_prefetch_pay, PREFETCH_PAYS) |
           trait_if(situation->is_mixed_row, MIXED_ROW) |
           trait_if(situation->host_gains_more, HOST_GAINS_MORE) |
           trait_if(situation->kept_bytes > 0, HAS_SHARE_TO_KEEP) |
           trait_if(bits & BY_EVICTION && room->is_excess_used_in_place, EXCESS_USED_IN_PLACE) |
           trait_if(situation->spare_room == ROOM_FOR_EACH, ROOM_TO_HOIST) |
           trait_if(situation->spare_room <= ROOM_FOR_A_POOL, ROOM_TO_POOL) |
           trait_if(situation->spare_room == ROOM_LACKING, LACKS_ROOM) |
           trait_if(room->is_cheap_to_keep, CHEAP_TO_KEEP) |
           trait_if(room->is_device_memory_to_blame, DEVICE_MEMORY_TO_BLAME) |
           trait_if(room->would_freeing_help, FREEING_HELPS) |
           trait_if(bits & NEEDS_POOL && !situation->is_view, WANTS_POOL);
}

/* Which of the array's bytes a remedy applies to. */
enum scope { ALL, PART, HOST_PART, KEPT_SHARE, EXCESS };

struct rule {
    uint32_t troubles;
    traits needs, unless; /* the rule applies with all of `needs` and none of `unless` */
    enum remedy remedy;
    enum scope scope;
    enum condition condition;
};

#define T(NAME) (1U << TROUBLE_##NAME)
#define R(NAME) REMEDY_##NAME
#define ANY UINT32_MAX
#define BOUNCING (T(PING_PONG) | T(THRASHING))
#define COLD (T(FIRST_TOUCH) | T(DEMAND))
#define MPI HOST_MAY_USE_MPI
#define NOT_AN_ARRAY (MPI | IS_SCALAR)
#define CANNOT_KEEP_ON_GPU (NOT_AN_ARRAY | GPU_IS_FULL | ON_SEVERAL_GPUS | KEPT_ON_GPU)
#define NO_PREFETCH (IS_SCATTERED | IS_SPARSE | IS_FLOODED | PREFETCH_HARMS)
#define CANNOT_DUPLICATE (HAS_READ_MOSTLY | IS_SYSTEM_MEMORY)
#define CANNOT_KEEP_ON_HOST (KEPT_ON_HOST | HAS_READ_MOSTLY)
#define MOVABLE_MALLOC (IS_SYSTEM_MEMORY | HAS_GPU_NODE | REPEATS)
#define CANNOT_MOVE (IS_SPARSE | FIT_TOO_LARGE | BY_EVICTION | ON_SEVERAL_GPUS)
#define BELONGS_ON_HOST (CANNOT_MOVE | HOST_TAKES_TURNS | GPU_IS_FULL)
#define PREFETCHES REMEDY_COUNT /* stands for the remedies of prefetch_rules */

/* clang-format off */
/* A prefetch of more than fits the GPU evicts its own first pages, and the faults come anyway. */
static const struct rule prefetch_rules[] = {
    {ANY, FAULTS_TO_HOST | HOST_GAINS_MORE, IS_SCATTERED_ON_HOST, R(PREFETCH_TO_HOST), HOST_PART, ALWAYS},
    {ANY, FAULTS_TO_GPU | NEEDS_TILES, NO_PREFETCH, R(PREFETCH_IN_TILES), ALL, ALWAYS},
    {ANY, FAULTS_TO_GPU, NO_PREFETCH | NEEDS_TILES, R(PREFETCH_TO_GPU), PART, ALWAYS},
    {ANY, FAULTS_TO_HOST, IS_SCATTERED_ON_HOST | HOST_GAINS_MORE, R(PREFETCH_TO_HOST), HOST_PART, ALWAYS},
    {ANY, FAULTS_TO_GPU | FIT_DOUBTFUL, NO_PREFETCH | VARIES_BY_STEP | ON_SEVERAL_GPUS, R(PREFETCH_TO_GPU), PART, IF_IT_FITS},
};

static const struct rule rules[] = {
    {T(SHARED_GPU), GPU_FOR_EACH_RANK, 0, R(ONE_GPU_PER_RANK), ALL, ALWAYS},
    {T(FALSE_SHARING), IS_ONE_OF_MANY, 0, R(MOVE_STEP), ALL, ALWAYS},
    {T(FALSE_SHARING), IS_ONE_OF_MANY, 0, R(PAD), ALL, IF_SIDES_USE_OTHERS},
    {T(FALSE_SHARING), 0, IS_DRAGGED | IS_ONE_OF_MANY, R(PAD), ALL, ALWAYS},
    {T(FALSE_SHARING), 0, IS_DRAGGED, R(USE_PINNED), ALL, IF_SAME_SMALL_ARRAY},
    {T(HOST_ONLY), 0, MIXED_ROW, R(USE_HOST), ALL, ALWAYS},
    {T(HOST_ONLY), MIXED_ROW, 0, R(USE_HOST), ALL, IF_ALLOCATED_APART},
    {T(HARMFUL_ADVICE), 0, 0, R(REMOVE_ADVICE), ALL, ALWAYS},

    /* MPI's buffers. Pinned memory may be unsafe where atomics were seen, so other remedies come
     * first there. */
    {BOUNCING, MPI | ATOMICS, 0, PREFETCHES, ALL, ALWAYS},
    {BOUNCING, MPI | ATOMICS | NOTHING_YET, 0, R(MOVE_STEP), ALL, ALWAYS},
    {BOUNCING, MPI, 0, R(USE_PINNED), PART, ALWAYS},
    {BOUNCING, MPI, 0, R(USE_DEVICE), PART, IF_MPI_IS_GPU_AWARE},
    {BOUNCING, HOST_MAY_BE_MPI, HOST_IS_MPI | IS_SCALAR | ATOMICS, PREFETCHES, ALL, IF_COPY_IS_OWN},
    /* Arrays that the host works on. */
    {BOUNCING, HOST_MAPS_GPU, CANNOT_KEEP_ON_GPU, R(KEEP_ON_GPU), PART, ALWAYS},
    {BOUNCING, ONLY_READ | NOTHING_YET, NOT_AN_ARRAY | GPU_IS_FULL | MISFITS, R(MOVE_STEP), ALL, ALWAYS},
    {BOUNCING, ONLY_READ, NOT_AN_ARRAY | NOTHING_YET | CANNOT_DUPLICATE, R(READ_MOSTLY), PART, IF_NEVER_WRITTEN},
    {BOUNCING, ONLY_READ, NOT_AN_ARRAY | NOTHING_YET, R(KEEP_A_COPY), PART, IF_NEVER_WRITTEN},
    {BOUNCING, 0, NOT_AN_ARRAY | GPU_IS_FULL | MISFITS, R(MOVE_STEP), ALL, ALWAYS},
    {BOUNCING, 0, NOT_AN_ARRAY, PREFETCHES, ALL, ALWAYS},
    {BOUNCING, 0, NOT_AN_ARRAY, R(MOVE_STEP), ALL, IF_THERE_IS_ROOM},
    {BOUNCING, HOST_MAY_MAP_GPU, CANNOT_KEEP_ON_GPU, R(KEEP_ON_GPU), PART, IF_GPU_IS_NUMA_NODE},
    {T(THRASHING), 0, NOT_AN_ARRAY, R(USE_PINNED), PART, IF_USED_AT_ONCE},
    /* Flags, which host and GPU use at the same time. */
    {T(THRASHING), IS_SCALAR | IS_PART, MPI | KEPT_ON_HOST, R(KEEP_ON_HOST), PART, ALWAYS},
    {T(THRASHING), IS_SCALAR | MALLOC_WOULD_DO, MPI, R(USE_HOST), PART, ALWAYS},
    {T(THRASHING), IS_SCALAR | ATOMICS | NOTHING_YET, MPI, R(MOVE_STEP), ALL, ALWAYS},
    {T(THRASHING), IS_SCALAR, MPI | MALLOC_WOULD_DO, R(USE_PINNED), PART, ALWAYS},
    {T(THRASHING), IS_SCALAR, MPI | IS_PART | KEPT_ON_HOST, R(KEEP_ON_HOST), ALL, ALWAYS},
    /* Scalars, which host and GPU use in turn. Copying them back and forth is not atomic, so with
     * atomics it gets a condition. */
    {T(PING_PONG), IS_SCALAR | ATOMICS | BOTH_MAY_WRITE, MPI, R(COPY_EXPLICITLY), PART, IF_NOT_UPDATED_IN_KERNELS},
    {T(PING_PONG), IS_SCALAR | NOTHING_YET, MPI, R(COPY_EXPLICITLY), PART, ALWAYS},
    {BOUNCING, ONLY_READ, CANNOT_DUPLICATE, R(READ_MOSTLY), PART, IF_NEVER_WRITTEN},
    {T(PING_PONG), IS_SCALAR, MPI, R(USE_PINNED), PART, IF_TOUCHED_RARELY},

    /* A read fault lets a GPU write too, so pages with only read faults may be a lookup table or a
     * sum that all GPUs add to. And GPUs that write may add to it, or hand it on to each other. */
    {T(GPU_BOUNCE), IS_COMMON | SEVERAL_GPUS_WRITE, FIT_TOO_LARGE, R(ACCUMULATE_PER_GPU), ALL, IF_GPUS_ADD_TO_IT},
    {T(GPU_BOUNCE), IS_COMMON | SEVERAL_GPUS_WRITE, FIT_TOO_LARGE, R(COPY_EXPLICITLY), ALL, ALWAYS},
    {T(GPU_BOUNCE), IS_COMMON | ONLY_READ, FIT_TOO_LARGE, R(ACCUMULATE_PER_GPU), ALL, IF_GPUS_ADD_TO_IT},
    {T(GPU_BOUNCE), 0, IS_COMMON, R(SPLIT_BY_GPU), PART, ALWAYS},
    {T(GPU_BOUNCE), ONLY_READ, CANNOT_DUPLICATE, R(READ_MOSTLY), PART, IF_NEVER_WRITTEN},
    {T(GPU_BOUNCE), ONLY_READ | IS_COMMON, FIT_TOO_LARGE, R(KEEP_A_COPY), PART, IF_NEVER_WRITTEN},
    {T(GPU_BOUNCE), IS_COMMON | NOTHING_YET, FIT_TOO_LARGE, R(COPY_EXPLICITLY), ALL, ALWAYS},
    {T(GPU_BOUNCE), BY_PREFETCH, 0, R(REMOVE_PREFETCH), ALL, IF_PARTS_ARE_APART},
    {T(GPU_BOUNCE), 0, BY_PREFETCH | IS_STAGED | KEPT_ON_A_PEER | GPU_IS_FULL | MISFITS, R(KEEP_ON_GPU), PART, IF_PAGES_ARE_COMMON},

    {T(OVERWRITTEN_FILL), 0, 0, R(SKIP_INITIALIZATION), ALL, IF_ALL_IS_OVERWRITTEN},
    {T(IDLE_PREFETCH), 0, 0, R(MOVE_PREFETCH), ALL, ALWAYS},
    {T(PAGEABLE_COPY), 0, 0, R(USE_PINNED), ALL, ALWAYS},

    /* On a full GPU, these causes are dealt with first, whatever else is wrong. */
    {T(WASTED_PREFETCH) | T(EVICTION), OVERRIDES_ADVICE, 0, R(TRIM_PREFETCH), ALL, ALWAYS},
    {COLD | T(EVICTION), IS_FLOODED | IS_COHERENT, CANNOT_KEEP_ON_HOST, R(KEEP_ON_HOST), ALL, ALWAYS},
    {COLD | T(EVICTION), IS_FLOODED, 0, R(SKIP_INITIALIZATION), ALL, ALWAYS},
    /* Sparse pages that stay on the GPU may be a small set that is used over and over. */
    {T(EVICTION), IS_SPARSE | GPU_IS_FULL, CANNOT_KEEP_ON_HOST, R(KEEP_ON_HOST), ALL, ALWAYS},
    {COLD, IS_SPARSE | GPU_IS_FULL | IS_REFETCHED, CANNOT_KEEP_ON_HOST, R(KEEP_ON_HOST), ALL, ALWAYS},
    {COLD, IS_SPARSE | GPU_IS_FULL | IS_USED_ONCE, CANNOT_KEEP_ON_HOST, R(KEEP_ON_HOST), ALL, ALWAYS},

    {T(WASTED_PREFETCH), MAY_BE_UNUSED, 0, R(REMOVE_PREFETCH), PART, ALWAYS},
    {T(WASTED_PREFETCH), NOTHING_YET | BY_EVICTION | PREFETCH_HARMS, EXCESS_USED_IN_PLACE, R(REMOVE_PREFETCH), PART, ALWAYS},
    {T(WASTED_PREFETCH), NOTHING_YET | BY_EVICTION | FIT_TOO_LARGE, EXCESS_USED_IN_PLACE, R(PREFETCH_IN_TILES), ALL, ALWAYS},
    {T(WASTED_PREFETCH), NOTHING_YET, EXCESS_USED_IN_PLACE, R(MOVE_PREFETCH), ALL, ALWAYS},

    {T(EVICTION), DEVICE_MEMORY_TO_BLAME, IS_FLOODED, R(FREE_DEVICE_MEMORY), EXCESS, ALWAYS},
    {T(EVICTION), HAS_SHARE_TO_KEEP | CHEAP_TO_KEEP, OVERRIDES_ADVICE, R(KEEP_ON_HOST), KEPT_SHARE, ALWAYS},
    {T(EVICTION), FOLLOWS_KEEPING | HAS_PREFETCH_TO_GPU, 0, R(TRIM_PREFETCH), ALL, ALWAYS},
    /* Where keeping other arrays on the host makes room, this one needs no remedy of its own. */
    {T(EVICTION), FAULTS_TO_GPU | HAS_SHARE_TO_KEEP, IS_TINY, PREFETCHES, ALL, ALWAYS},
    {T(EVICTION), FAULTS_TO_GPU, IS_TINY | CHEAP_TO_KEEP, PREFETCHES, ALL, ALWAYS},
    {T(EVICTION), FAULTS_TO_GPU | FREEING_HELPS, IS_FLOODED, R(FREE_DEVICE_MEMORY), EXCESS, ALWAYS},
    {T(EVICTION), FAULTS_TO_GPU | HAS_SHARE_TO_KEEP, CHEAP_TO_KEEP | NOTHING_YET, R(KEEP_ON_HOST), KEPT_SHARE, IF_REUSED_LITTLE},

    {T(CHURN), NO_GPU_USE, 0, R(USE_HOST), ALL, ALWAYS},
    {T(CHURN), GROWS | ROOM_TO_POOL, 0, R(HOIST), ALL, ALWAYS},
    /* A block that one side fills for the other would have to move back if it were reused. */
    {T(CHURN), CROSSES_ONCE | ROOM_TO_POOL, 0, PREFETCHES, ALL, ALWAYS},
    {T(CHURN), CROSSES_ONCE | ROOM_TO_HOIST, 0, R(USE_DEVICE), ALL, ALWAYS},
    {T(CHURN), CROSSES_ONCE, LACKS_ROOM, R(USE_DEVICE), ALL, IF_THERE_IS_ROOM},
    {T(CHURN), CROSSES_ONCE | ROOM_TO_HOIST, WANTS_POOL, R(HOIST), ALL, IF_CALLS_COST_MORE},
    {T(CHURN), CROSSES_ONCE | ROOM_TO_POOL, 0, R(POOL), ALL, IF_CALLS_COST_MORE},
    {T(CHURN), ROOM_TO_HOIST, CROSSES_ONCE | WANTS_POOL, R(HOIST), ALL, ALWAYS},
    {T(CHURN), ROOM_TO_POOL, CROSSES_ONCE, R(POOL), ALL, ALWAYS},
    {T(CHURN), ROOM_TO_HOIST, CROSSES_ONCE, R(HOIST), ALL, ALWAYS},
    {T(CHURN), WANTS_POOL, CROSSES_ONCE | LACKS_ROOM, R(POOL), ALL, IF_THERE_IS_ROOM},
    {T(CHURN), 0, CROSSES_ONCE | LACKS_ROOM, R(HOIST), ALL, IF_THERE_IS_ROOM},
    {T(CHURN), 0, CROSSES_ONCE | LACKS_ROOM, R(POOL), ALL, IF_THERE_IS_ROOM},

    {T(DEMAND), FAULTS_TO_GPU | FIT_TOO_LARGE | IS_USED_ONCE, CANNOT_KEEP_ON_HOST | IS_REFETCHED | HAS_PREFETCH_TO_GPU | IS_SCATTERED, R(KEEP_ON_HOST), PART, ALWAYS},
    {COLD, 0, IS_MISPLACED | IS_TINY, PREFETCHES, ALL, ALWAYS},
    {T(DEMAND), IS_SPARSE | IS_USED_ONCE, CANNOT_KEEP_ON_HOST, R(KEEP_ON_HOST), ALL, IF_REUSED_LITTLE},
    {COLD, IS_TINY, IS_MISPLACED | MAY_BE_UNUSED, R(POOL), ALL, ALWAYS},
    {COLD, IS_MISPLACED | HAS_PREFER_GPU, 0, R(REMOVE_ADVICE), ALL, ALWAYS},
    {COLD, MAY_BE_UNUSED, 0, R(USE_PINNED), ALL, IF_NO_KERNEL_USES_IT},
    {COLD, MAY_BE_UNUSED, 0, R(USE_HOST), ALL, IF_NO_CALL_USES_IT},
    {T(DEMAND), FAULTS_TO_GPU | HOST_MAPS_GPU, CANNOT_KEEP_ON_GPU | NEEDS_TILES | IS_SCATTERED | IS_SYSTEM_MEMORY | HAS_ADVICE | NOTHING_YET, R(KEEP_ON_GPU), PART, ALWAYS},

    /* Malloc memory is on the host by default, and the host can still use it once it has moved. */
    {T(REMOTE), MOVABLE_MALLOC | PREFETCH_PAYS, CANNOT_MOVE | GPU_IS_FULL, R(PREFETCH_TO_GPU), ALL, ALWAYS},
    {T(REMOTE), MOVABLE_MALLOC, CANNOT_MOVE | GPU_IS_FULL, R(BIND_TO_GPU), ALL, ALWAYS},
    {T(REMOTE), MOVABLE_MALLOC, CANNOT_MOVE | GPU_IS_FULL | PREFETCH_PAYS, R(PREFETCH_TO_GPU), ALL, IF_USED_FOR_LONG},
    {T(REMOTE), MOVABLE_MALLOC | GPU_IS_FULL, CANNOT_MOVE, R(BIND_TO_GPU), ALL, IF_THERE_IS_ROOM},
    /* Other memory on the host was put there on purpose, or cannot move to the GPU. */
    {T(REMOTE), REPEATS | KEPT_BY_ADVICE | NOTHING_YET, BELONGS_ON_HOST, R(REMOVE_ADVICE), ALL, IF_KERNELS_USE_IT_MOST},
    {T(REMOTE), REPEATS | IS_PINNED_MEMORY, BELONGS_ON_HOST, R(USE_DEVICE), ALL, IF_KERNELS_USE_IT_MOST},
    {T(REMOTE), REPEATS | IS_SYSTEM_MEMORY | NOTHING_YET, BELONGS_ON_HOST, R(USE_DEVICE), ALL, IF_KERNELS_USE_IT_MOST},
    /* Arrays that only residency samples show to be on the host. */
    {T(REMOTE), FAULTS_TO_GPU, 0, PREFETCHES, ALL, IF_USED_AGAIN},

    {COLD | BOUNCING, REFUSES_HINTS, NOT_AN_ARRAY | GPU_IS_FULL | MISFITS, R(USE_DEVICE), ALL, ALWAYS},
};
/* clang-format on */

struct planner {
    const struct situation *situation;
    traits traits;
    struct plan plan;
};

static bool is_planned(const struct plan *plan, enum remedy remedy, enum condition condition) {
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->steps[i].remedy == remedy &&
            (!is_prefetch(remedy) || plan->steps[i].condition == condition))
            return true;
    }
    return false;
}

/* A remedy enters the plan only once, except that a prefetch may come again under another
 * condition. */
static bool applies(const struct planner *planner, const struct rule *rule) {
    const struct plan *const plan = &planner->plan;
    const traits now =
        planner->traits |
        (plan->count == 0 ? NOTHING_YET
                          : trait_if(plan->steps[plan->count - 1].remedy == REMEDY_KEEP_ON_HOST,
                                     FOLLOWS_KEEPING));
    const bool is_refused =
        now & REFUSES_HINTS && (is_prefetch(rule->remedy) || is_advice_call(rule->remedy));
    return rule->troubles >> planner->situation->trouble & 1 && has_all(now, rule->needs) &&
           !(now & rule->unless) && plan->count < STEPS_MAX && !is_refused &&
           !is_planned(plan, rule->remedy, rule->condition);
}

/* Managed memory keeps an atomic operation atomic between host and GPU. Pinned memory does so only
 * over a coherent link, and elsewhere loses updates. A CPU's atomics fault as plain writes. */
static bool may_lose_updates(const struct planner *planner, const struct rule *rule) {
    return rule->remedy == REMEDY_USE_PINNED && rule->condition != IF_NO_KERNEL_USES_IT &&
           planner->situation->trouble != TROUBLE_PAGEABLE_COPY &&
           !(planner->traits & IS_COHERENT) && planner->traits & (BOTH_MAY_WRITE | ATOMICS);
}

/* These remedies can do harm if applied to a whole array when only a part of it has the trouble. */
static bool depends_on_extent(enum remedy remedy) {
    return is_prefetch(remedy) || remedy == REMEDY_USE_PINNED || remedy == REMEDY_KEEP_ON_HOST ||
           remedy == REMEDY_KEEP_ON_GPU;
}

static struct step *add_step(struct planner *planner, const struct rule *rule,
                             enum condition condition) {
    const struct situation *const situation = planner->situation;
    const uint64_t bytes[] = {[PART] = situation->part_bytes,
                              [HOST_PART] = situation->host_part_bytes,
                              [KEPT_SHARE] = situation->kept_bytes,
                              [EXCESS] = situation->platform->room.device_bytes_to_free};
    if (condition == ALWAYS && situation->is_extent_unknown && depends_on_extent(rule->remedy))
        condition = IF_ALL_OF_IT_MOVES;
    const bool completes_keeping =
        planner->plan.count > 0 &&
        planner->plan.steps[planner->plan.count - 1].remedy == REMEDY_KEEP_ON_HOST &&
        (rule->remedy == REMEDY_TRIM_PREFETCH || rule->remedy == REMEDY_SKIP_INITIALIZATION);
    struct step *const step = &planner->plan.steps[planner->plan.count++];
    *step = (struct step){rule->remedy, condition, may_lose_updates(planner, rule),
                          completes_keeping, bytes[rule->scope]};
    return step;
}

/* Prefetches to the GPU and to the host are marked as steps to be done together. */
static void add_prefetches(struct planner *planner, enum condition condition) {
    const size_t first = planner->plan.count;
    for (const struct rule *rule = prefetch_rules; rule < prefetch_rules + COUNT_OF(prefetch_rules);
         rule++) {
        if (!applies(planner, rule))
            continue;
        struct step *const step =
            add_step(planner, rule, rule->condition ? rule->condition : condition);
        step->joins_last = !rule->condition && planner->plan.count > first + 1;
    }
}

struct plan plan_for(const struct situation *situation) {
    struct planner planner = {situation, traits_of(situation), .plan.count = 0};
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if (applies(&planner, rule) && rule->remedy == PREFETCHES)
            add_prefetches(&planner, rule->condition);
        else if (applies(&planner, rule))
            add_step(&planner, rule, rule->condition);
    }
    return planner.plan;
}

bool are_plans_alike(const struct plan *a, const struct plan *b) {
    bool are_alike = a->count == b->count;
    for (size_t i = 0; are_alike && i < a->count; i++)
        are_alike = a->steps[i].remedy == b->steps[i].remedy &&
                    a->steps[i].condition == b->steps[i].condition &&
                    a->steps[i].needs_no_atomics == b->steps[i].needs_no_atomics;
    return are_alike;
}

#define REMEDY_ROW(NAME, id, cure) {id, CURE_##cure},
static const struct {
    const char *id;
    enum cure cure;
} remedies[REMEDY_COUNT] = {REMEDIES(REMEDY_ROW)};

enum cure plan_cure(const struct plan *plan, const struct situation *situation) {
    /* Until access counters move a page, kernels use it in place, and that leaves no record. */
    if (plan->count == 0 || plan->steps[0].condition == IF_USED_AGAIN ||
        (situation->trouble == TROUBLE_DEMAND &&
         (situation->pattern & (BY_COUNTERS | FAULTS_TO_HOST)) == BY_COUNTERS))
        return CURE_UNKNOWN;
    if (is_cold(situation->trouble) && plan->steps[0].remedy == REMEDY_POOL)
        return CURE_PREFETCHES;
    if (situation->trouble == TROUBLE_PAGEABLE_COPY)
        return CURE_REMOVES;
    /* A wasted prefetch already moves in bulk, so prefetching in tiles removes that traffic. */
    return situation->trouble == TROUBLE_WASTED_PREFETCH ? CURE_REMOVES
                                                         : remedies[plan->steps[0].remedy].cure;
}

const char *remedy_id(enum remedy remedy) {
    return remedies[remedy].id;
}

const char *trouble_id(enum trouble trouble) {
#define TROUBLE_ID(NAME, id) id,
    static const char *const ids[TROUBLE_COUNT] = {TROUBLES(TROUBLE_ID)};
    return ids[trouble];
}
