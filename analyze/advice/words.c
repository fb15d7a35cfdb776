#include "analyze/advice/words.h"

#include "analyze/advice/code.h"
#include "analyze/base/units.h"

/* How each language says it. Those outside the C family get words only, so these name their calls.
 */
struct phrases {
    const char *prefetch; /* follows the clause */
    const char *pinned, *device, *host, *copy, *pool;
};

static struct phrases phrases_for(const struct situation *situation) {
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
    if (situation->is_view)
        return kokkos;
    return situation->language == LANGUAGE_FORTRAN  ? fortran
           : situation->language == LANGUAGE_PYTHON ? python
           : situation->language == LANGUAGE_RUST   ? rust
                                                    : c;
}

static void add_subject(struct buffer *out, const struct step *step) {
    if (step->bytes > 0)
        buffer_printf(out, "only that part (%s)", bytes_text(step->bytes).text);
    else
        buffer_add(out, "it");
}

static void add_prefetch(struct buffer *out, const struct step *step,
                         const struct situation *situation) {
    const bool is_to_gpu = step->remedy == REMEDY_PREFETCH_TO_GPU;
    const char *const side = is_to_gpu ? "GPU" : "host";
    if (is_already_called(step, situation)) {
        buffer_printf(out,
                      "change the existing prefetch to the %s%s so that it comes before each use "
                      "and covers the pages used",
                      side,
                      is_to_gpu ? situation->places.prefetch_to_gpu
                                : situation->places.prefetch_to_host);
        return;
    }
    if (is_to_gpu && situation->is_in_constructor) {
        buffer_add(out, "construct it with Kokkos::view_alloc(Kokkos::WithoutInitializing, label), "
                        "then prefetch it and fill it");
        return;
    }
    buffer_add(out, "prefetch ");
    if (!is_to_gpu && situation->host_varies)
        buffer_add(out, "what the host needs");
    else if (step->bytes > 0 && situation->problem == PROBLEM_COLD)
        buffer_printf(out, "only the %s that the %s uses", bytes_text(step->bytes).text, side);
    else
        add_subject(out, step);
    buffer_printf(out, " to the %s just before %s", side,
                  !is_to_gpu                               ? "the host's code"
                  : situation->problem == PROBLEM_COLD     ? "that launch"
                  : situation->problem == PROBLEM_REMOTE   ? "the first of them"
                  : situation->problem == PROBLEM_EVICTION ? "each use"
                                                           : "the kernel");
    buffer_add(out, step->joins_last ? "" : phrases_for(situation).prefetch);
}

static void add_tiles(struct buffer *out, const struct situation *situation) {
    const uint64_t room = situation->capacity.room_bytes ? situation->capacity.room_bytes
                                                         : situation->capacity.gpu_bytes;
    if (situation->fit == FIT_WELL) {
        buffer_add(out, "prefetch to the GPU only the part that each kernel uses, just before it");
    } else {
        buffer_add(out, "work in tiles");
        if (room > 0)
            buffer_printf(out, " of at most %s in all, summed over the arrays",
                          bytes_text(room / 2).text);
        buffer_add(out, ", and prefetch each tile just before its kernel");
    }
    buffer_add(out, phrases_for(situation).prefetch);
}

static void add_keep_on_host(struct buffer *out, const struct step *step,
                             const struct situation *situation) {
    if (situation->problem == PROBLEM_EVICTION) {
        const uint64_t others = situation->capacity.kept_bytes - step->bytes;
        buffer_printf(out, "leave %s%s of it", bytes_text(step->bytes).text,
                      situation->calls_made & CALL_PREFER_HOST ? " more" : "");
        if (others > 0)
            buffer_printf(out, ", and %s of the other evicted arrays,", bytes_text(others).text);
    } else {
        buffer_add(out, "keep ");
        add_subject(out, step);
    }
    buffer_add(out, " on the host and map it on the GPU (cudaMemAdviseSetPreferredLocation and "
                    "cudaMemAdviseSetAccessedBy, after allocating)");
}

static void add_keep_on_gpu(struct buffer *out, const struct step *step,
                            const struct situation *situation) {
    buffer_add(out, "keep ");
    add_subject(out, step);
    buffer_add(out, situation->problem == PROBLEM_GPU_BOUNCE
                        ? " on one GPU and map it on the other"
                        : " on the GPU and let the host use it there");
    if (situation->calls_made & CALL_PREFER_GPU)
        buffer_add(out, " (cudaMemAdviseSetAccessedBy, after allocating)");
    else
        buffer_add(out, " (cudaMemAdviseSetPreferredLocation and cudaMemAdviseSetAccessedBy, after "
                        "allocating)");
}

static void add_other_memory(struct buffer *out, const struct step *step,
                             const struct situation *situation) {
    const struct phrases phrases = phrases_for(situation);
    const bool is_host = step->remedy == REMEDY_USE_HOST;
    buffer_add(out, step->bytes > 0 ? "give that part a buffer of its own" : "allocate it");
    if (step->remedy == REMEDY_USE_DEVICE)
        buffer_printf(out, " in device memory (%s)", phrases.device);
    else
        buffer_printf(out, " on the host, in %s memory (%s)", is_host ? "ordinary" : "pinned",
                      is_host ? phrases.host : phrases.pinned);
}

static void add_hoist(struct buffer *out, const struct situation *situation) {
    if (situation->is_view)
        buffer_add(out, "hoist the View out of the loop, and use it again");
    else if (situation->needs_pool)
        buffer_add(out, "have each caller allocate its own array once, outside the loop");
    else
        buffer_add(out, "allocate it once, outside the loop, at its largest size");
}

static void add_pool(struct buffer *out, const struct situation *situation) {
    if (situation->is_pooled)
        buffer_add(out, "make its pool keep freed memory (cudaMemPoolAttrReleaseThreshold)");
    else
        buffer_printf(out, "take it from a pool that keeps freed blocks, %s",
                      phrases_for(situation).pool);
}

void add_remedy_words(struct buffer *out, const struct step *step,
                      const struct situation *situation) {
    const struct places *const places = &situation->places;
    switch (step->remedy) {
    case REMEDY_PREFETCH_TO_GPU:
    case REMEDY_PREFETCH_TO_HOST:
        add_prefetch(out, step, situation);
        break;
    case REMEDY_PREFETCH_IN_TILES:
        add_tiles(out, situation);
        break;
    case REMEDY_MOVE_PREFETCH:
        buffer_add(out, situation->is_evicted
                            ? "move that prefetch to just before the kernel that uses the array"
                            : "move that prefetch to just before the kernel, after the host's last "
                              "use of the array");
        break;
    case REMEDY_REMOVE_PREFETCH:
        buffer_add(out, step->bytes > 0 ? "leave that part out of the prefetch"
                                        : "remove that prefetch");
        break;
    case REMEDY_KEEP_ON_HOST:
        add_keep_on_host(out, step, situation);
        break;
    case REMEDY_KEEP_ON_GPU:
        add_keep_on_gpu(out, step, situation);
        break;
    case REMEDY_READ_MOSTLY:
        buffer_add(out, "let each processor keep a copy of ");
        add_subject(out, step);
        buffer_add(out, " (cudaMemAdviseSetReadMostly, once it is filled)");
        break;
    case REMEDY_REMOVE_ADVICE:
        if (situation->problem == PROBLEM_MISPLACED)
            buffer_printf(out, "remove the advice that prefers the GPU%s", places->advice);
        else
            buffer_printf(
                out, "remove the ReadMostly advice%s, or limit it to the part that is not written",
                places->advice);
        break;
    case REMEDY_USE_PINNED:
    case REMEDY_USE_DEVICE:
    case REMEDY_USE_HOST:
        add_other_memory(out, step, situation);
        break;
    case REMEDY_COPY_EXPLICITLY:
        buffer_printf(out,
                      "have the host read and write those few values through a copy (%s), so "
                      "that the page stays on the GPU",
                      phrases_for(situation).copy);
        break;
    case REMEDY_POOL:
        add_pool(out, situation);
        break;
    case REMEDY_HOIST:
        add_hoist(out, situation);
        break;
    case REMEDY_PAD:
        buffer_printf(out, "give each array on that page a block of its own, padded to 2 MiB%s",
                      situation->kind == KIND_STATIC ? ", in place of a __managed__ variable" : "");
        break;
    case REMEDY_MOVE_STEP:
        buffer_add(out, "do the host's work on the GPU");
        break;
    case REMEDY_SPLIT_BY_GPU:
        buffer_add(
            out, situation->is_dragged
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

void add_remedy_caveat(struct buffer *out, const struct step *step,
                       const struct situation *situation) {
    if (situation->problem == PROBLEM_COLD && situation->capacity.has_evictions &&
        situation->moves_to_gpu && situation->fit == FIT_WELL && is_prefetch(step->remedy) &&
        !step->condition)
        buffer_add(out, " Prefetch to the GPU only at the first use, as it is full.");
    else if (step->remedy == REMEDY_KEEP_ON_HOST && situation->problem == PROBLEM_EVICTION &&
             !step->condition)
        buffer_add(
            out, " Kernels then read that part over the link, so choose one that they use little.");
    else if (step->remedy == REMEDY_READ_MOSTLY)
        buffer_add(out, " That makes writes far slower.");
    else if (step->remedy == REMEDY_POOL && !situation->is_pooled && situation->kind != KIND_SYSTEM)
        buffer_add(out, " Take care: freeing waits for running kernels, but a pool does not.");
    else if (step->remedy == REMEDY_HOIST && situation->is_view)
        buffer_add(out, " Fill it again where the code counts on a new View's zeros.");
    else if (step->remedy == REMEDY_USE_HOST && situation->problem == PROBLEM_THRASHING)
        buffer_add(out, " On this machine the GPU can use ordinary memory directly.");
}

void add_words_for_none(struct buffer *out, const struct situation *situation) {
    if (situation->problem == PROBLEM_SHARED_GPU)
        buffer_add(out,
                   situation->is_evicted ? "fewer ranks on each node, or less data for each." : "");
    else if (situation->part.is_scattered || situation->host_part.is_scattered)
        buffer_add(out, "store together the data that is used together. Its pages are so scattered "
                        "that a prefetch would cost more than the faults.");
    else if (would_prefetch_harm(situation))
        buffer_add(out, "give its kernels less data at a time. The GPU is full, so a prefetch "
                        "would evict data that they need.");
    else if (situation->problem == PROBLEM_EVICTION)
        buffer_add(out,
                   "the remedy for the other evicted arrays, which makes room for this one too.");
}
