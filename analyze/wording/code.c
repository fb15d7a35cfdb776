#include "analyze/wording/code.h"

#include <inttypes.h>

enum { FIRST_CUDA_WITH_LOCATIONS = 13, RANGES_SPELT_OUT = 3, VIEW_HEADER_MAX = 256 };

struct call {
    const char *advice; /* NULL for a prefetch */
    bool is_for_host;
};

struct calls {
    struct call items[2];
    size_t count;
    struct portion part;
};

/* A View's data starts after a header, so its last bytes have smaller offsets than the
 * allocation's. */
static void add_range(struct buffer *code, const struct topic *topic,
                      const struct byte_range *range) {
    const char *const name = topic->variable;
    if (!range && topic->situation.is_view) {
        buffer_printf(code, "%s.data(), %s.span() * sizeof *%s.data()", name, name, name);
        return;
    }
    if (!range) {
        buffer_printf(code, "%s, bytes", name);
        return;
    }
    const uint64_t header = topic->situation.is_view ? VIEW_HEADER_MAX : 0;
    const uint64_t offset = range->offset - MIN(range->offset, header / 2);
    const uint64_t end = range->offset + range->bytes;
    buffer_printf(code, "(char *)%s%s + %" PRIu64 ", %" PRIu64, name,
                  topic->situation.is_view ? ".data()" : "", offset,
                  MAX(end - MIN(end, header), offset + 1) - offset);
}

/* C needs a compound literal, which the C++ compilers that CUDA supports take too. */
static void add_call(struct buffer *code, const struct topic *topic, struct call call,
                     const struct byte_range *range, bool takes_location) {
    buffer_add(code, call.advice ? "cudaMemAdvise(" : "cudaMemPrefetchAsync(");
    add_range(code, topic, range);
    if (call.advice)
        buffer_printf(code, ", cudaMemAdviseSet%s", call.advice);
    const char *const type = call.is_for_host ? "Host" : "Device";
    const char *const id = call.is_for_host ? "0" : "device";
    if (takes_location && topic->language == LANGUAGE_CXX)
        buffer_printf(code, ", {cudaMemLocationType%s, %s}", type, id);
    else if (takes_location)
        buffer_printf(code, ", (struct cudaMemLocation){.type = cudaMemLocationType%s, .id = %s}",
                      type, id);
    else
        buffer_add(code, call.is_for_host ? ", cudaCpuDeviceId" : ", device");
    buffer_add(code, call.advice ? ");\n" : takes_location ? ", 0, stream);\n" : ", stream);\n");
}

static void add_calls_as(struct buffer *code, const struct topic *topic, const struct calls *calls,
                         bool takes_location) {
    for (size_t i = 0; i < calls->count; i++) {
        for (size_t k = 0; k < MAX(calls->part.count, 1); k++)
            add_call(code, topic, calls->items[i],
                     calls->part.count ? &calls->part.ranges[k] : NULL, takes_location);
    }
}

/* Gives no code for a part whose offsets cannot be spelt out, since code for the whole array could
 * do harm. */
static void add_calls(struct buffer *code, const struct topic *topic, const struct calls *calls) {
    const uint32_t major = topic->situation.platform->cuda_major;
    const bool is_spelt_out =
        topic->has_offsets && calls->part.count > 0 && calls->part.count <= RANGES_SPELT_OUT;
    if (calls->count == 0 || (calls->part.bytes > 0 && !is_spelt_out))
        return;
    if (major == 0) {
        buffer_add(code, "#if CUDART_VERSION >= 13000\n");
        add_calls_as(code, topic, calls, true);
        buffer_add(code, "#else\n");
    }
    add_calls_as(code, topic, calls, major >= FIRST_CUDA_WITH_LOCATIONS);
    buffer_add(code, major == 0 ? "#endif\n" : "");
}

static void add_prefetch(struct buffer *code, const struct step *step, const struct topic *topic) {
    const bool is_for_host = step->remedy == REMEDY_PREFETCH_TO_HOST;
    if (is_already_called(step, topic) || (is_for_host && host_varies(topic)))
        return;
    const size_t start = code->size;
    add_calls(
        code, topic,
        &(struct calls){{{NULL, is_for_host}}, 1, is_for_host ? topic->host_part : topic->part});
    if (code->size > start && is_for_host)
        buffer_add(code, "cudaStreamSynchronize(stream);\n");
    else if (code->size > start && topic_has(topic, IN_CONSTRUCTOR))
        buffer_printf(code, "Kokkos::deep_copy(%s, typename decltype(%s)::value_type{});\n",
                      topic->variable, topic->variable);
}

/* The part to keep on the host: the last whole blocks of the evicted range. If that range is too
 * small, all of it and what follows. */
static struct portion kept_part(const struct topic *topic) {
    const struct byte_range evicted =
        topic->part.count ? topic->part.ranges[0] : (struct byte_range){0, topic->size_bytes};
    if (topic->situation.kept_bytes >= topic->size_bytes)
        return (struct portion){0};
    const uint64_t end =
        MIN(evicted.offset + MAX(evicted.bytes, topic->situation.kept_bytes), topic->size_bytes);
    const uint64_t offset =
        (end - topic->situation.kept_bytes) / DRIVER_BLOCK_SIZE * DRIVER_BLOCK_SIZE;
    return (struct portion){{{offset, end - offset}}, 1, .bytes = end - offset};
}

/* With ATS, malloc memory is always mapped on both sides. */
static void add_keep(struct buffer *code, const struct step *step, const struct topic *topic) {
    const bool is_on_host = step->remedy == REMEDY_KEEP_ON_HOST;
    const bool is_eviction = topic->situation.trouble == TROUBLE_EVICTION;
    const pattern made = is_eviction ? 0 : topic->situation.pattern;
    struct calls calls = {.count = 0};
    if (step->bytes > 0)
        calls.part = is_eviction ? kept_part(topic) : topic->part;
    if (!(made & (is_on_host ? HAS_PREFER_HOST : HAS_PREFER_GPU)))
        calls.items[calls.count++] = (struct call){"PreferredLocation", is_on_host};
    if (!(made & (is_on_host ? HAS_ACCESSED_BY_GPU : HAS_ACCESSED_BY_HOST)) &&
        !(topic->kind == KIND_SYSTEM && topic->situation.platform->is_coherent))
        calls.items[calls.count++] = (struct call){"AccessedBy", !is_on_host};
    add_calls(code, topic, &calls);
}

static void add_padding(struct buffer *code, const struct topic *topic) {
    const char *const padded = "(bytes + (2 << 20) - 1) / (2 << 20) * (2 << 20)";
    if (topic->kind == KIND_SYSTEM)
        buffer_printf(code, "posix_memalign((void **)&%s, 2 << 20, %s);\n", topic->variable,
                      padded);
    else if (topic->language == LANGUAGE_CXX)
        buffer_printf(code, "cudaMallocManaged(&%s, %s);\n", topic->variable, padded);
    else
        buffer_printf(code, "cudaMallocManaged((void **)&%s, %s, cudaMemAttachGlobal);\n",
                      topic->variable, padded);
}

/* Each launcher has its own variable for a rank's number on its node. Slurm's comes last, as the
 * others inherit it inside a Slurm job. The number picks among the GPUs that the job was given. An
 * empty CUDA_VISIBLE_DEVICES hides every GPU, so without a number or a GPU it stays as it is. */
static const char gpu_choice[] =
    "n=${OMPI_COMM_WORLD_LOCAL_RANK:-${MV2_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID-}}}\n"
    "n=${n:-${PALS_LOCAL_RANKID:-${FLUX_TASK_LOCAL_ID:-${PMI_LOCAL_RANK:-${SLURM_LOCALID-}}}}}\n"
    "gpu=${n:+$(echo \"${CUDA_VISIBLE_DEVICES:-$n}\" | cut -d, -f$((n + 1)))}\n"
    "[ -z \"$gpu\" ] || export CUDA_VISIBLE_DEVICES=\"$gpu\"\n";

void add_remedy_code(struct buffer *code, const struct step *step, const struct topic *topic) {
    if (step->remedy == REMEDY_ONE_GPU_PER_RANK)
        buffer_add(code, gpu_choice);
    if (topic->language >= LANGUAGE_FORTRAN)
        return;
    if (step->remedy == REMEDY_PREFETCH_TO_GPU || step->remedy == REMEDY_PREFETCH_TO_HOST)
        add_prefetch(code, step, topic);
    else if (step->remedy == REMEDY_KEEP_ON_HOST || step->remedy == REMEDY_KEEP_ON_GPU)
        add_keep(code, step, topic);
    else if (step->remedy == REMEDY_PAD && !topic->situation.is_view)
        add_padding(code, topic);
    else if (step->remedy == REMEDY_USE_PINNED && !topic->situation.is_view &&
             topic->situation.trouble != TROUBLE_PAGEABLE_COPY && topic->part.bytes == 0 &&
             !has_condition(step))
        buffer_printf(code,
                      "cudaMallocHost((void **)&%s, bytes); /* free it with cudaFreeHost */\n",
                      topic->variable);
}
