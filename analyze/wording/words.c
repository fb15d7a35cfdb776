#include "analyze/wording/words.h"

#include "analyze/base/units.h"

/* How each language says it. Those outside the C family get words only, so these name their calls.
 */
struct phrases {
    const char *prefetch; /* follows the clause */
    const char *pinned, *device, *host, *copy, *pool;
};

static struct phrases phrases_for(const struct topic *topic) {
    static const struct phrases kokkos = {
        "",
        "Kokkos::SharedHostPinnedSpace, or CudaHostPinnedSpace before Kokkos 4",
        "Kokkos::CudaSpace",
        "Kokkos::HostSpace",
        "Kokkos::deep_copy",
        "such as Umpire's, with unmanaged Views"};
    static const struct phrases fortran = {" (cudaMemPrefetchAsync, from the cudafor module)",
                                           "cudaHostAlloc, from the cudafor module",
                                           "the device attribute",
                                           "without the managed attribute or -gpu=managed",
                                           "cudaMemcpy, from the cudafor module",
                                           "such as Umpire's"};
    static const struct phrases python = {" (your CUDA package's form of cudaMemPrefetchAsync)",
                                          "your CUDA package's pinned arrays",
                                          "an ordinary device array",
                                          "a NumPy array",
                                          "your CUDA package's copy call",
                                          "such as RMM's or CuPy's"};
    static const struct phrases c = {"",       "cudaMallocHost", "cudaMalloc",
                                     "malloc", "cudaMemcpy",     "such as RMM's or Umpire's"};
    static const struct phrases rust = {
        " (cudaMemPrefetchAsync)", "cudaMallocHost", "cudaMalloc", "a Vec", "cudaMemcpy",
        "or from an arena"};
    if (topic->situation.is_view)
        return kokkos;
    return topic->language == LANGUAGE_FORTRAN  ? fortran
           : topic->language == LANGUAGE_PYTHON ? python
           : topic->language == LANGUAGE_RUST   ? rust
                                                : c;
}

static const char *it(const struct topic *topic) {
    return topic->is_plural ? "them" : "it";
}

static void add_subject(struct buffer *out, const struct step *step, const struct topic *topic) {
    if (step->bytes > 0)
        buffer_printf(out, "only that part (%s)", bytes_text(step->bytes).text);
    else
        buffer_add(out, it(topic));
}

/* A first use needs one prefetch, however often its code runs. */
static const char *moment_of(bool is_to_gpu, const struct topic *topic) {
    const enum trouble trouble = topic->situation.trouble;
    const struct recurrence *const when = &topic->recurrence;
    if (is_cold(trouble) && is_to_gpu)
        return is_before_loop(topic)        ? "once, before the loop that launches that kernel"
               : when->recurs == ANSWER_YES ? "just before the launch that first uses it"
               : when->is_known             ? "just before that launch"
                                            : "once, before that launch or the loop that it is in";
    return !is_to_gpu                    ? "just before the host's code"
           : trouble == TROUBLE_REMOTE   ? "once, before the first of those kernels"
           : trouble == TROUBLE_EVICTION ? "just before each use"
                                         : "just before the kernel";
}

static void add_prefetch(struct buffer *out, const struct step *step, const struct topic *topic) {
    const bool is_to_gpu = step->remedy == REMEDY_PREFETCH_TO_GPU;
    const char *const side = is_to_gpu ? "GPU" : "host";
    if (is_already_called(step, topic)) {
        buffer_printf(out,
                      "change the existing prefetch to the %s%s so that it comes before each use "
                      "and covers the pages used",
                      side,
                      is_to_gpu ? topic->places.prefetch_to_gpu : topic->places.prefetch_to_host);
        return;
    }
    if (is_to_gpu && topic_has(topic, IN_CONSTRUCTOR)) {
        buffer_printf(out,
                      "construct %s with Kokkos::view_alloc(Kokkos::WithoutInitializing, label), "
                      "then prefetch %s and fill %s",
                      it(topic), it(topic), it(topic));
        return;
    }
    buffer_add(out, "prefetch ");
    if (!is_to_gpu && host_varies(topic))
        buffer_add(out, "what the host needs");
    else if (step->bytes > 0 && is_cold(topic->situation.trouble))
        buffer_printf(out, "only the %s that the %s uses", bytes_text(step->bytes).text, side);
    else
        add_subject(out, step, topic);
    buffer_printf(out, " to the %s %s", side, moment_of(is_to_gpu, topic));
    buffer_add(out, step->joins_last ? "" : phrases_for(topic).prefetch);
}

static void add_tiles(struct buffer *out, const struct topic *topic) {
    const uint64_t room = topic->situation.platform->room.peaks.room_bytes
                              ? topic->situation.platform->room.peaks.room_bytes
                              : topic->situation.platform->room.gpu_bytes;
    if (!topic_has(topic, MISFITS)) {
        buffer_add(out, "prefetch to the GPU only the part that each kernel uses, just before it");
    } else {
        buffer_add(out, "work in tiles");
        if (room > 0)
            buffer_printf(out, " of at most %s in all, summed over the arrays",
                          bytes_text(room / 2).text);
        buffer_add(out, ", and prefetch each tile just before its kernel");
    }
    buffer_add(out, phrases_for(topic).prefetch);
}

static void add_keep_on_host(struct buffer *out, const struct step *step,
                             const struct topic *topic) {
    if (topic->situation.trouble == TROUBLE_EVICTION) {
        const uint64_t others = topic->situation.platform->room.kept_bytes - step->bytes;
        buffer_printf(out, "leave %s%s of %s", bytes_text(step->bytes).text,
                      topic_has(topic, HAS_PREFER_HOST) ? " more" : "",
                      topic->is_plural ? topic->places.array : "it");
        if (others > 0)
            buffer_printf(out, ", and %s of other arrays,", bytes_text(others).text);
    } else {
        buffer_add(out, "keep ");
        add_subject(out, step, topic);
    }
    buffer_add(out, " on the host, mapped on the GPU (cudaMemAdviseSetPreferredLocation and "
                    "cudaMemAdviseSetAccessedBy, after allocating)");
}

static void add_keep_on_gpu(struct buffer *out, const struct step *step,
                            const struct topic *topic) {
    buffer_add(out, topic->situation.trouble == TROUBLE_DEMAND ? "put " : "keep ");
    add_subject(out, step, topic);
    if (topic->situation.trouble == TROUBLE_DEMAND)
        buffer_printf(out, " on the GPU before the host fills %s", it(topic));
    else if (topic->situation.trouble == TROUBLE_GPU_BOUNCE)
        buffer_printf(out, " on one GPU and map %s on the other", it(topic));
    else
        buffer_printf(out, " on the GPU and let the host use %s there", it(topic));
    if (topic_has(topic, HAS_PREFER_GPU))
        buffer_add(out, " (cudaMemAdviseSetAccessedBy, after allocating)");
    else
        buffer_add(out, " (cudaMemAdviseSetPreferredLocation and cudaMemAdviseSetAccessedBy, after "
                        "allocating)");
}

static void add_other_memory(struct buffer *out, const struct step *step,
                             const struct topic *topic) {
    const struct phrases phrases = phrases_for(topic);
    const bool is_host = step->remedy == REMEDY_USE_HOST;
    if (step->bytes > 0)
        buffer_add(out, "give that part a buffer of its own");
    else
        buffer_printf(out, "allocate %s", it(topic));
    if (step->remedy == REMEDY_USE_DEVICE)
        buffer_printf(out, " in device memory (%s)", phrases.device);
    else
        buffer_printf(out, " on the host, in %s memory (%s)", is_host ? "ordinary" : "pinned",
                      is_host ? phrases.host : phrases.pinned);
}

static void add_hoist(struct buffer *out, const struct topic *topic) {
    if (topic->situation.is_view)
        buffer_printf(out, "hoist the %s out of the loop, and use %s again",
                      topic->is_plural ? "Views" : "View", it(topic));
    else if (topic_has(topic, NEEDS_POOL))
        buffer_add(out, "have each caller allocate its own array once, outside the loop");
    else
        buffer_printf(out, "allocate %s once, outside the loop, at its largest size",
                      topic->is_plural ? "each" : "it");
}

static void add_pool(struct buffer *out, const struct topic *topic) {
    if (is_cold(topic->situation.trouble))
        buffer_add(out,
                   "take such small arrays from one allocation, and prefetch that with one call");
    else if (topic->is_pooled)
        buffer_add(out, "make its pool keep freed memory (cudaMemPoolAttrReleaseThreshold)");
    else
        buffer_printf(out, "take %s from a pool that keeps freed blocks, %s", it(topic),
                      phrases_for(topic).pool);
}

void add_remedy_words(struct buffer *out, const struct step *step, const struct topic *topic) {
    const struct places *const places = &topic->places;
    switch (step->remedy) {
    case REMEDY_PREFETCH_TO_GPU:
    case REMEDY_PREFETCH_TO_HOST:
        add_prefetch(out, step, topic);
        break;
    case REMEDY_PREFETCH_IN_TILES:
        add_tiles(out, topic);
        break;
    case REMEDY_MOVE_PREFETCH:
        buffer_add(out, topic_has(topic, BY_EVICTION)
                            ? "move that prefetch to just before the kernel that uses the array"
                            : "move that prefetch to just before the kernel, after the host's last "
                              "use of the array");
        break;
    case REMEDY_REMOVE_PREFETCH:
        buffer_add(out, step->bytes > 0 ? "leave that part out of the prefetch"
                                        : "remove that prefetch");
        break;
    case REMEDY_KEEP_ON_HOST:
        add_keep_on_host(out, step, topic);
        break;
    case REMEDY_KEEP_ON_GPU:
        add_keep_on_gpu(out, step, topic);
        break;
    case REMEDY_BIND_TO_GPU:
        buffer_printf(out,
                      "first touch %s in a kernel, or bind %s to the GPU's NUMA node right after "
                      "allocating (mbind)",
                      it(topic), it(topic));
        break;
    case REMEDY_READ_MOSTLY:
        buffer_add(out, "let each processor keep a copy of ");
        add_subject(out, step, topic);
        buffer_add(out, " (cudaMemAdviseSetReadMostly, once it is filled)");
        break;
    case REMEDY_REMOVE_ADVICE:
        if (topic->situation.trouble == TROUBLE_REMOTE)
            buffer_printf(out, "remove the advice that keeps %s on the host%s", it(topic),
                          places->advice);
        else if (topic_has(topic, IS_MISPLACED))
            buffer_printf(out, "remove the advice that prefers the GPU%s", places->advice);
        else
            buffer_printf(
                out, "remove the ReadMostly advice%s, or limit it to the part that is not written",
                places->advice);
        break;
    case REMEDY_USE_PINNED:
    case REMEDY_USE_DEVICE:
    case REMEDY_USE_HOST:
        add_other_memory(out, step, topic);
        break;
    case REMEDY_COPY_EXPLICITLY:
        buffer_printf(out,
                      "have the host read and write those few values through a copy (%s), so "
                      "that the page stays on the GPU",
                      phrases_for(topic).copy);
        break;
    case REMEDY_POOL:
        add_pool(out, topic);
        break;
    case REMEDY_HOIST:
        add_hoist(out, topic);
        break;
    case REMEDY_PAD:
        buffer_printf(out, "give each of these arrays a block of its own, padded to 2 MiB%s",
                      topic->kind == KIND_STATIC ? ", in place of a __managed__ variable" : "");
        break;
    case REMEDY_MOVE_STEP:
        buffer_add(out, "do the host's work on the GPU");
        break;
    case REMEDY_SPLIT_BY_GPU:
        buffer_add(
            out, topic_has(topic, BY_PREFETCH)
                     ? "prefetch to each GPU only the part that it uses, split on 2 MiB boundaries"
                     : "split it between the GPUs on 2 MiB boundaries");
        break;
    case REMEDY_FREE_DEVICE_MEMORY:
        buffer_printf(
            out, "free the device memory allocated%s while these kernels run, or shrink it by %s",
            places->device_site, bytes_text(step->bytes).text);
        break;
    case REMEDY_ONE_GPU_PER_RANK:
        buffer_add(out,
                   "give each rank its own GPU, with srun --gpus-per-task=1 or a wrapper script");
        break;
    case REMEDY_COUNT:
        break;
    }
}

void add_remedy_caveat(struct buffer *out, const struct step *step, const struct topic *topic) {
    if (is_cold(topic->situation.trouble) && topic_has(topic, GPU_IS_FULL) &&
        topic_has(topic, FAULTS_TO_GPU) && !topic_has(topic, MISFITS) &&
        is_prefetch(step->remedy) && !has_condition(step))
        buffer_add(out, " Prefetch to the GPU only at the first use, as it is full.");
    else if (step->remedy == REMEDY_KEEP_ON_HOST && topic->situation.trouble == TROUBLE_EVICTION &&
             !has_condition(step))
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
    else if (step->remedy == REMEDY_READ_MOSTLY)
        buffer_add(out, " That makes writes far slower.");
    else if (step->remedy == REMEDY_POOL && topic->situation.trouble == TROUBLE_CHURN &&
             !topic->is_pooled && topic->kind != KIND_SYSTEM)
        buffer_add(out, " Take care: freeing waits for running kernels, but a pool does not.");
    else if (step->remedy == REMEDY_HOIST && topic->situation.is_view)
        buffer_add(out, " A new View is zeroed, so do that where the code counts on it.");
    else if (step->remedy == REMEDY_USE_HOST && topic->situation.trouble == TROUBLE_THRASHING)
        buffer_add(out, " On this machine the GPU can use ordinary memory directly.");
}

void add_words_for_none(struct buffer *out, const struct topic *topic) {
    if (topic->situation.trouble == TROUBLE_SHARED_GPU)
        buffer_add(out, topic->situation.platform->room.peaks.room_bytes
                            ? "fewer ranks on each node, or less data for each."
                            : "");
    else if (topic_has(topic, IS_DRAGGED))
        buffer_add(out, "the remedy for the arrays beside it, which stops this too.");
    else if (topic_has(topic, IS_SCATTERED | IS_SCATTERED_ON_HOST))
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
        [IF_ALLOCATED_APART] = "if you can tell it from the arrays of that line that kernels use",
        [IF_ALL_OF_IT_MOVES] = "if all of it moves, which the lost records leave open",
    };
    buffer_add(out, clauses[step->condition]);
    if (step->needs_no_atomics)
        buffer_printf(out, "%s the host and the GPU do not both update it with atomics",
                      step->condition == ALWAYS ? "if" : " and");
}
