/* The CUDA calls that findings advise. */
#include "analyze/findings/diagnosis.h"

#include "analyze/model/site.h"

enum { FIRST_CUDA_WITH_LOCATIONS = 13 };

#define ADVICE                                                                              \
    (REMEDY_READ_MOSTLY | REMEDY_PREFER_GPU | REMEDY_PREFER_HOST | REMEDY_ACCESSED_BY_GPU | \
     REMEDY_ACCESSED_BY_HOST | REMEDY_ACCESSED_BY_PEER)

static const struct {
    enum remedy remedy;
    enum fact made;
    const char *advice; /* NULL for a prefetch */
    const char *device; /* NULL for the host */
} calls[] = {
    {REMEDY_PREFETCH_TO_GPU, FACT_PREFETCH_TO_GPU_CALL, NULL, "device"},
    {REMEDY_PREFETCH_TO_HOST, FACT_PREFETCH_TO_HOST_CALL, NULL, NULL},
    {REMEDY_READ_MOSTLY, FACT_READ_MOSTLY_CALL, "ReadMostly", "device"},
    {REMEDY_PREFER_GPU, FACT_PREFER_GPU_CALL, "PreferredLocation", "device"},
    {REMEDY_PREFER_HOST, FACT_PREFER_HOST_CALL, "PreferredLocation", NULL},
    {REMEDY_ACCESSED_BY_GPU, FACT_ACCESSED_BY_GPU_CALL, "AccessedBy", "device"},
    {REMEDY_ACCESSED_BY_HOST, FACT_ACCESSED_BY_HOST_CALL, "AccessedBy", NULL},
    {REMEDY_ACCESSED_BY_PEER, FACT_ACCESSED_BY_GPU_CALL, "AccessedBy", "peer"},
};

/* Less than a page at a time is an end that moved with a neighbour's prefetch. */
static bool was_prefetched(const struct diagnosis *diagnosis, enum fact fact) {
    const struct tally moved = sum_of(diagnosis, fact);
    return moved.count > 0 && moved.bytes / moved.count >=
                                  MIN(diagnosis->run->page_size, size_of(diagnosis).size_bytes);
}

uint32_t untried(const struct diagnosis *diagnosis, uint32_t remedies) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        remedies &= has_fact(diagnosis, calls[i].made) ? ~(uint32_t)calls[i].remedy : UINT32_MAX;
    /* Imports show a prefetch only by what it moved, and advice only as a call without arguments.
     */
    if (diagnosis->run->origins & ~(1U << UM_ORIGIN_COLLECTOR)) {
        if (was_prefetched(diagnosis, FACT_PREFETCHED_TO_GPU))
            remedies &= ~(uint32_t)REMEDY_PREFETCH_TO_GPU;
        if (was_prefetched(diagnosis, FACT_PREFETCHED_TO_HOST))
            remedies &= ~(uint32_t)REMEDY_PREFETCH_TO_HOST;
    }
    if (diagnosis->run->blind_calls >> UM_CALL_ADVISE & 1)
        remedies &= ~(uint32_t)ADVICE;
    /* The driver duplicates no system memory, and with ATS that is always mapped on both sides. */
    if (kind_of(diagnosis) == KIND_SYSTEM)
        remedies &=
            ~(uint32_t)(REMEDY_READ_MOSTLY | (diagnosis->run->is_coherent
                                                  ? REMEDY_ACCESSED_BY_GPU | REMEDY_ACCESSED_BY_HOST
                                                  : 0));
    return remedies;
}

static void add_location(struct buffer *code, const char *device, bool takes_location) {
    if (takes_location)
        buffer_printf(code, "{cudaMemLocationType%s, %s}", device ? "Device" : "Host",
                      device ? device : "0");
    else
        buffer_add(code, device ? device : "cudaCpuDeviceId");
}

static void add_pool_hint(const struct diagnosis *diagnosis, struct buffer *out) {
    const uint64_t pieces = size_of(diagnosis).instances;
    if (diagnosis->family == 0 || diagnosis->family == diagnosis->allocation || pieces == 1)
        return;
    add_sentence(out, "(One call for the part of ");
    add_name(diagnosis, out, allocation_label(diagnosis->profile, diagnosis->family));
    buffer_printf(out, " that holds these %s pieces does it.)", grouped_text(pieces).text);
}

void add_calls(const struct diagnosis *diagnosis, struct finding *finding, uint32_t remedies) {
    const bool takes_location = diagnosis->run->cuda_major >= FIRST_CUDA_WITH_LOCATIONS;
    struct buffer *const code = &finding->code;
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (!(remedies & calls[i].remedy))
            continue;
        if (calls[i].advice)
            buffer_printf(code, "cudaMemAdvise(ptr, bytes, cudaMemAdviseSet%s, ", calls[i].advice);
        else
            buffer_add(code, "cudaMemPrefetchAsync(ptr, bytes, ");
        add_location(code, calls[i].device, takes_location);
        buffer_add(code, calls[i].advice  ? ");\n"
                         : takes_location ? ", 0, stream);\n"
                                          : ", stream);\n");
        if (calls[i].remedy == REMEDY_PREFETCH_TO_HOST)
            buffer_add(code, "cudaStreamSynchronize(stream);\n");
    }
    if (remedies & ~(uint32_t)ADVICE)
        add_pool_hint(diagnosis, &finding->advice);
    if (remedies && diagnosis->run->cuda_major == 0)
        buffer_add(code, "// CUDA 13 takes a cudaMemLocation, and flags for a prefetch.\n");
    if (remedies & ADVICE && diagnosis->run->origins & 1U << UM_ORIGIN_NSYS)
        add_sentence(&finding->advice,
                     "(This trace does not show whether such advice is already given.)");
}
