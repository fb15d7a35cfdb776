#include "analyze/wording/words.h"

#include "analyze/base/units.h"

/* The phrases for each language. Languages outside the C family get no code, so their phrases name
 * the calls. */
struct phrases {
    const char *prefetch; /* follows the clause */
    const char *pinned, *device, *host, *copy, *pool;
};

static struct phrases phrases_for(const struct topic *topic) {
    const struct platform *const platform = topic->situation.platform;
    const struct phrases kokkos = {
        "",
        "Kokkos::SharedHostPinnedSpace, or CudaHostPinnedSpace before Kokkos 4",
        platform->has_managed_cuda_space ? "cudaMalloc, with an unmanaged View: in this build of "
                                           "Kokkos, CudaSpace is managed memory"
        : platform->is_coherent ? "Kokkos::CudaSpace, unless Kokkos is built for unified memory"
                                : "Kokkos::CudaSpace",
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
        return topic_has(topic, REPEATS) ? "just before that kernel, each time the host has had it"
               : is_before_loop(topic)   ? "once, before the loop that launches that kernel"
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
        buffer_printf(out,
                      "prefetch to the GPU only the part that each kernel uses, just before it%s",
                      is_cold(topic->situation.trouble) ? " first does" : "");
    } else {
        buffer_add(out, "work in tiles");
        if (room > 0)
            buffer_printf(out, " of at most %s in all, summed over the arrays",
                          bytes_text(room / 2).text);
        buffer_add(out, ", and prefetch each tile just before its kernel");
    }
    if (topic_has(topic, PARTLY_PREFERS_HOST))
        buffer_add(out, ", but never the pages that prefer the host");
    buffer_add(out, phrases_for(topic).prefetch);
}

static void add_keep_on_host(struct buffer *out, const struct step *step,
                             const struct topic *topic) {
    if (topic->situation.trouble == TROUBLE_EVICTION && step->bytes > 0) {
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
    buffer_printf(out,
                  " on the host, mapped on %s (cudaMemAdviseSetPreferredLocation and "
                  "cudaMemAdviseSetAccessedBy, %s)",
                  topic_has(topic, ON_SEVERAL_GPUS) ? "each GPU that uses it" : "the GPU",
                  topic_has(topic, HAS_PREFER_GPU) ? "in place of the advice that prefers the GPU"
                                                   : "after allocating");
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
    if (topic->situation.trouble == TROUBLE_PAGEABLE_COPY)
        buffer_add(out, "allocate the copy's other end once,");
    else if (step->bytes > 0)
        buffer_add(out, "give that part a buffer of its own");
    else
        buffer_printf(out, "allocate %s%s", it(topic),
                      topic_has(topic, CROSSES_ONCE) ? " once, outside the loop," : "");
    if (step->remedy == REMEDY_USE_DEVICE)
        buffer_printf(out, " in device memory (%s)", phrases.device);
    else
        buffer_printf(out, " on the host, in %s memory (%s)", is_host ? "ordinary" : "pinned",
                      is_host ? phrases.host : phrases.pinned);
}

static void add_hoist(struct buffer *out, const struct topic *topic) {
    if (topic_has(topic, GROWS))
        buffer_printf(out, "reserve %s final size once, so that %s need not grow step by step",
                      topic->is_plural ? "their" : "its", topic->is_plural ? "they" : "it");
    else if (topic->situation.is_view)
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

static void add_move_prefetch(struct buffer *out, const struct topic *topic) {
    if (topic->situation.trouble == TROUBLE_IDLE_PREFETCH)
        buffer_printf(out,
                      "prefetch %s only at the first use, and after another processor has used %s",
                      it(topic), it(topic));
    else if (topic_has(topic, BY_EVICTION))
        buffer_add(out, "move that prefetch to just before the kernel that uses the array");
    else
        buffer_add(
            out,
            "move that prefetch to just before the kernel, after the host's last use of the array");
}

static void add_skip(struct buffer *out, const struct step *step, const struct topic *topic) {
    const bool is_flooded = topic_has(topic, IS_FLOODED);
    buffer_add(out, is_flooded ? "fill it on the host, in place of that memset"
                               : "skip the fill on the GPU");
    if (topic->situation.is_view)
        buffer_add(out,
                   " (construct it with Kokkos::view_alloc(Kokkos::WithoutInitializing, label))");
    if (is_flooded && topic_has(topic, HAS_PREFER_GPU) && !step->joins_last)
        buffer_add(out, ", and remove the advice that prefers the GPU");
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
        add_move_prefetch(out, topic);
        break;
    case REMEDY_TRIM_PREFETCH:
        buffer_printf(
            out,
            "leave %s out of the prefetch%s, since a prefetch overrides the preferred location",
            step->joins_last ? "those pages" : "the pages that prefer the host",
            places->prefetch_to_gpu);
        break;
    case REMEDY_KEEP_A_COPY:
        buffer_printf(out, "give %s a copy of its own (%s), and read that",
                      topic->situation.trouble == TROUBLE_GPU_BOUNCE ? "each GPU" : "the host",
                      phrases_for(topic).copy);
        break;
    case REMEDY_ACCUMULATE_PER_GPU:
        buffer_printf(out,
                      "let each GPU write a copy of its own in device memory (%s), and combine the "
                      "copies once, when the result is needed",
                      phrases_for(topic).device);
        break;
    case REMEDY_SKIP_INITIALIZATION:
        add_skip(out, step, topic);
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
                      topic->situation.trouble == TROUBLE_GPU_BOUNCE
                          ? "give each GPU that reads it a copy of its own, and update that after "
                            "each write (%s)"
                          : "have the host read and write those few values through a copy (%s), so "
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
        buffer_add(out, "give each rank its own GPU, with a wrapper script");
        break;
    case REMEDY_COUNT:
        break;
    }
}
