/* The remedies for a situation, in the order to try them. */
#ifndef UM_ADVICE_PLAN_H
#define UM_ADVICE_PLAN_H

#include "analyze/advice/situation.h"

/* What a remedy does to the traffic that its finding is about. */
enum cure {
    CURE_UNKNOWN,
    CURE_PREFETCHES, /* the data still moves, but in bulk */
    CURE_REMOVES,
    CURE_AT_BEST_REMOVES, /* the remedy's own cost is unknown, so it may gain nothing */
};

/* R(NAME, id, cure). The ids are public. */
/* clang-format off */
#define REMEDIES(R) \
    R(PREFETCH_TO_GPU, "prefetch-to-gpu", PREFETCHES) \
    R(PREFETCH_TO_HOST, "prefetch-to-host", PREFETCHES) \
    R(PREFETCH_IN_TILES, "prefetch-in-tiles", PREFETCHES) \
    R(MOVE_PREFETCH, "move-prefetch", REMOVES) \
    R(REMOVE_PREFETCH, "remove-prefetch", REMOVES) \
    R(TRIM_PREFETCH, "trim-prefetch", AT_BEST_REMOVES) \
    R(KEEP_ON_HOST, "keep-on-host", AT_BEST_REMOVES) \
    R(KEEP_ON_GPU, "keep-on-gpu", AT_BEST_REMOVES) \
    R(BIND_TO_GPU, "bind-to-gpu", REMOVES) \
    R(READ_MOSTLY, "read-mostly", REMOVES) \
    R(KEEP_A_COPY, "keep-a-copy", REMOVES) \
    R(ACCUMULATE_PER_GPU, "accumulate-per-gpu", AT_BEST_REMOVES) \
    R(SKIP_INITIALIZATION, "skip-initialization", REMOVES) \
    R(REMOVE_ADVICE, "remove-advice", AT_BEST_REMOVES) \
    R(USE_PINNED, "use-pinned", AT_BEST_REMOVES) \
    R(USE_DEVICE, "use-device", REMOVES) \
    R(USE_HOST, "use-host", REMOVES) \
    R(COPY_EXPLICITLY, "copy-explicitly", REMOVES) \
    R(POOL, "pool", REMOVES) \
    R(HOIST, "hoist", REMOVES) \
    R(PAD, "pad", AT_BEST_REMOVES) \
    R(MOVE_STEP, "move-step", REMOVES) \
    R(SPLIT_BY_GPU, "split-by-gpu", AT_BEST_REMOVES) \
    R(FREE_DEVICE_MEMORY, "free-device-memory", REMOVES) \
    R(ONE_GPU_PER_RANK, "one-gpu-per-rank", REMOVES)
/* clang-format on */

#define DECLARE_REMEDY(NAME, ...) REMEDY_##NAME,
enum remedy { REMEDIES(DECLARE_REMEDY) REMEDY_COUNT };

static inline bool is_prefetch(enum remedy remedy) {
    return remedy == REMEDY_PREFETCH_TO_GPU || remedy == REMEDY_PREFETCH_TO_HOST ||
           remedy == REMEDY_PREFETCH_IN_TILES;
}

static inline bool is_advice_call(enum remedy remedy) {
    return remedy == REMEDY_KEEP_ON_HOST || remedy == REMEDY_KEEP_ON_GPU ||
           remedy == REMEDY_READ_MOSTLY;
}

/* A condition that a remedy needs in order to be safe or to help, and that the log cannot show. */
enum condition {
    ALWAYS,
    IF_IT_FITS,
    IF_NEVER_WRITTEN,
    IF_NO_KERNEL_USES_IT,
    IF_NO_CALL_USES_IT,
    IF_GPU_IS_NUMA_NODE,
    IF_USED_AT_ONCE,
    IF_MPI_IS_GPU_AWARE,
    IF_COPY_IS_OWN,
    IF_NOT_UPDATED_IN_KERNELS,
    IF_TOUCHED_RARELY,
    IF_REUSED_LITTLE,
    IF_PARTS_ARE_APART,
    IF_PAGES_ARE_COMMON,
    IF_SAME_SMALL_ARRAY,
    IF_SIDES_USE_OTHERS,
    IF_USED_AGAIN,
    IF_USED_FOR_LONG,
    IF_KERNELS_USE_IT_MOST,
    IF_THERE_IS_ROOM,
    IF_ALLOCATED_APART,
    IF_ALL_OF_IT_MOVES,
    IF_ALL_IS_OVERWRITTEN,
    IF_GPUS_ADD_TO_IT,
    IF_CALLS_COST_MORE,
    CONDITION_COUNT,
};

struct step {
    enum remedy remedy;
    enum condition condition;
    bool needs_no_atomics; /* it is safe only if host and GPU do not both use atomics on it */
    bool joins_last;       /* it is done together with the step before it */
    uint64_t bytes;        /* how many bytes to apply it to; 0 for all */
};

static inline bool has_condition(const struct step *step) {
    return step->condition != ALWAYS || step->needs_no_atomics;
}

enum { STEPS_MAX = 8 };

/* Empty where nothing is safe to advise. */
struct plan {
    struct step steps[STEPS_MAX];
    size_t count;
};

struct plan plan_for(const struct situation *situation);

/* Whether they have the same steps, whatever their bytes. */
bool are_plans_alike(const struct plan *a, const struct plan *b);

/* The cure of the plan's first remedy. */
enum cure plan_cure(const struct plan *plan, const struct situation *situation);

const char *remedy_id(enum remedy remedy);
const char *trouble_id(enum trouble trouble);

#endif
