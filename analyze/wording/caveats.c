#include "analyze/wording/caveats.h"

void add_remedy_caveat(struct buffer *out, const struct step *step, const struct topic *topic) {
    if (is_cold(topic->situation.trouble) && topic_has(topic, GPU_IS_FULL) &&
        topic_has(topic, FAULTS_TO_GPU) && !topic_has(topic, MISFITS) &&
        is_prefetch(step->remedy) && !has_condition(step))
        buffer_add(out, " Prefetch to the GPU only at the first use, as it is full.");
    else if (step->remedy == REMEDY_KEEP_ON_HOST && !has_condition(step) &&
             !topic_has(topic, IS_SPARSE | IS_FLOODED) &&
             (is_cold(topic->situation.trouble) || topic->situation.platform->room.is_streamed))
        buffer_add(out, " Kernels then read it over the link, which pays unless one reads each "
                        "byte many times.");
    else if (step->remedy == REMEDY_ONE_GPU_PER_RANK)
        buffer_add(out, " srun --gpus-per-task=1 does that too. If MPI is GPU-aware, check that it "
                        "still works: on Cray systems, hiding the other GPUs is reported to break "
                        "it. There, call cudaSetDevice instead.");
    else if (step->remedy == REMEDY_USE_DEVICE && topic->situation.platform->refuses_hints)
        buffer_add(out, " Then copy it explicitly: this platform refuses prefetches and advice.");
    else if (step->remedy == REMEDY_KEEP_ON_HOST && topic->situation.trouble == TROUBLE_EVICTION &&
             !has_condition(step) && step->bytes > 0)
        buffer_add(out, topic->situation.platform->room.knows_passes
                            ? " Kernels are passed it least, and will read it over the link."
                            : " Kernels then read that part over the link, so choose one that they "
                              "use little.");
    else if (step->remedy == REMEDY_MOVE_STEP && topic->has_other_ranks)
        buffer_add(out, " If it packs or unpacks messages, do that in kernels, so that the host "
                        "touches only a pinned buffer.");
    else if (step->remedy == REMEDY_USE_DEVICE && topic->situation.trouble == TROUBLE_REMOTE)
        buffer_add(
            out, " Give the part that the host needs, such as a halo, a pinned buffer of its own.");
    else if (step->remedy == REMEDY_USE_DEVICE && topic_has(topic, CROSSES_ONCE))
        buffer_add(out, " Let the host use a pinned buffer, and copy between them.");
    else if (step->remedy == REMEDY_READ_MOSTLY)
        buffer_add(out, " That makes writes far slower.");
    else if (step->remedy == REMEDY_POOL && topic->situation.trouble == TROUBLE_CHURN &&
             !topic->is_pooled && topic->kind != KIND_SYSTEM)
        buffer_add(out, " Take care: freeing waits for running kernels, but a pool does not.");
    else if (step->remedy == REMEDY_HOIST && topic->situation.is_view && !topic_has(topic, GROWS))
        buffer_add(out, " A new View is zeroed, so do that where the code counts on it.");
    else if (step->remedy == REMEDY_USE_HOST && topic->situation.trouble == TROUBLE_THRASHING)
        buffer_add(out, " On this machine the GPU can use ordinary memory directly.");
}

void add_words_for_none(struct buffer *out, const struct topic *topic) {
    if (topic->situation.trouble == TROUBLE_SHARED_GPU)
        buffer_add(out, topic->situation.platform->room.peaks.room_bytes
                            ? "fewer ranks on each node, or less data for each."
                            : "");
    else if (topic->situation.trouble == TROUBLE_CHURN)
        buffer_add(out,
                   "give the GPU less data at a time, and then allocate it once. While the GPU "
                   "is full, keeping it would evict other data.");
    else if (topic_has(topic, IS_DRAGGED))
        buffer_add(out, "the remedy for the arrays beside it, which stops this too.");
    else if (topic_has(topic, IS_SCATTERED | IS_SCATTERED_ON_HOST | IS_SPARSE))
        buffer_add(out, "store together the data that is used together. Its pages are so scattered "
                        "that a prefetch would cost more than the faults.");
    else if (topic_has(topic, IS_REFETCHED) && topic_has(topic, MISFITS))
        buffer_add(out, "the remedy for its evictions, which covers its first use too.");
    else if (topic->situation.platform->room.is_excess_used_in_place &&
             topic->situation.platform->room.is_cheap_to_keep)
        buffer_add(out, "the remedy for the full GPU. Until then a prefetch would evict data that "
                        "kernels need.");
    else if (topic->situation.platform->room.is_excess_used_in_place)
        buffer_add(out, "give the GPU less data at a time. Kernels read what it evicts over the "
                        "link, and a prefetch would only evict something else.");
    else if (would_prefetch_harm(&topic->situation.platform->room, topic->situation.pattern,
                                 topic->situation.platform->is_coherent))
        buffer_add(out, "give its kernels less data at a time. The GPU is full, so a prefetch "
                        "would evict data that they need.");
    else if (topic->situation.trouble == TROUBLE_EVICTION && topic_has(topic, HAS_READ_MOSTLY))
        buffer_add(out,
                   "give the GPU less data. Evictions under ReadMostly leave no record, so the "
                   "log cannot tell how much less.");
    else if (topic->situation.trouble == TROUBLE_EVICTION)
        buffer_add(out,
                   "the remedy for the other evicted arrays, which makes room for this one too.");
}

void add_condition(struct buffer *out, const struct step *step) {
    static const char *const clauses[CONDITION_COUNT] = {
        [ALWAYS] = "",
        [IF_IT_FITS] = "if all of each kernel's data fits the GPU",
        [IF_NEVER_WRITTEN] = "only if you know that nothing writes it any more",
        [IF_NO_KERNEL_USES_IT] = "if no kernel uses it",
        [IF_NO_CALL_USES_IT] = "if no CUDA call does either",
        [IF_GPU_IS_NUMA_NODE] = "if the GPU's memory is a NUMA node (numactl -H)",
        [IF_USED_AT_ONCE] = "if both must use it at the same time",
        [IF_MPI_IS_GPU_AWARE] = "if your MPI is GPU-aware and no host code touches it",
        [IF_COPY_IS_OWN] = "if the copy is your own",
        [IF_NOT_UPDATED_IN_KERNELS] = "if the host never updates it while a kernel runs",
        [IF_TOUCHED_RARELY] = "if kernels touch it only a few times each",
        [IF_REUSED_LITTLE] = "if kernels use each byte only once or twice while it is on the GPU",
        [IF_PARTS_ARE_APART] = "if each GPU keeps to its own part",
        [IF_PAGES_ARE_COMMON] = "if both need the same pages and have peer access",
        [IF_SAME_SMALL_ARRAY] = "if both sides use the same small array",
        [IF_SIDES_USE_OTHERS] = "if the host and the GPU use different ones",
        [IF_USED_AGAIN] = "if kernels use it more than once",
        [IF_KERNELS_USE_IT_MOST] = "if those kernels use much more of it than the host does",
        [IF_USED_FOR_LONG] = "if the run is long enough to pay for moving each page",
        [IF_THERE_IS_ROOM] = "if the GPU has room for it",
        [IF_CALLS_COST_MORE] = "if allocating and freeing cost more than moving it both ways",
        [IF_ALLOCATED_APART] = "if you can tell it from the arrays of that line that kernels use",
        [IF_ALL_IS_OVERWRITTEN] = "if the host overwrites every element",
        [IF_GPUS_ADD_TO_IT] = "if several GPUs add to it",
        [IF_ALL_OF_IT_MOVES] = "if all of it moves, which the lost records leave open",
    };
    buffer_add(out, clauses[step->condition]);
    if (step->needs_no_atomics)
        buffer_printf(out, "%s the host and the GPU do not both update it with atomics",
                      step->condition == ALWAYS ? "if" : " and");
}
