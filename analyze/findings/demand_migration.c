#include "analyze/findings/diagnosis.h"

/* Pages that bounce are left to that finding; a return or two is just more demand. */
static struct tally arrivals_of(const struct diagnosis *diagnosis, const struct tally *returns) {
    struct tally arrivals = sum_of(diagnosis, FACT_ARRIVAL);
    if (returns->peak < TRIPS_MIN)
        tally_add(&arrivals, returns);
    return arrivals;
}

static struct tally readback_of(const struct diagnosis *diagnosis, const struct tally *returns) {
    const struct tally departures = sum_of(diagnosis, FACT_DEPARTURE);
    uint64_t bytes = departures.bytes;
    if (returns->peak >= TRIPS_MIN) {
        bytes -= MIN(bytes, returns->bytes);
        const bool is_last_leg = bytes <= 2 * returns->bytes / returns->peak;
        bytes = is_last_leg ? 0 : bytes;
    }
    struct tally readback = tally_times_of(&departures, bytes);
    readback.bytes = bytes;
    return readback;
}

static void add_direction(const struct diagnosis *diagnosis, struct buffer *out, uint64_t bytes,
                          bool is_to_gpu) {
    add_sentence(out, "The %s fetched %s", is_to_gpu ? "GPU" : "host", bytes_text(bytes).text);
    const enum fact arrival =
        2 * sum_of(diagnosis, FACT_ARRIVAL).bytes >= bytes ? FACT_ARRIVAL : FACT_RETURN;
    add_main_place(diagnosis, out, is_to_gpu ? arrival : FACT_DEPARTURE, bytes);
    buffer_add(out, ".");
    if (!is_to_gpu)
        add_stack_hint(diagnosis, out, FACT_DEPARTURE);
}

static void add_placement(const struct diagnosis *diagnosis, struct buffer *out) {
    add_sentence(out, "It is prefetched to the GPU");
    add_place(diagnosis, out, FACT_PREFETCH_TO_GPU_CALL);
    if (has_fact(diagnosis, FACT_PREFER_GPU_CALL)) {
        buffer_add(out, ", and advised to prefer the GPU");
        add_place(diagnosis, out, FACT_PREFER_GPU_CALL);
    }
    buffer_add(out, ". A kernel's use after a prefetch leaves no record.");
}

/* Instances that each use another part add up to ranges that none of them needs. */
static bool differs_by_instance(const struct diagnosis *diagnosis, const struct portion *part,
                                uint64_t moved) {
    const struct allocation_values size = size_of(diagnosis);
    const uint64_t bytes = part->bytes ? part->bytes : size.size_bytes;
    return diagnosis->family == diagnosis->allocation && size.instances > 1 &&
           !diagnosis->index->has_holes &&
           moved < prorate(size.total_bytes, bytes, size.size_bytes) / 2;
}

void find_demand_migration(struct diagnosis *diagnosis) {
    const struct tally returns = sum_of(diagnosis, FACT_RETURN);
    const struct tally arrivals = arrivals_of(diagnosis, &returns);
    const struct tally readback = readback_of(diagnosis, &returns);
    const bool arrives = arrivals.bytes >= COLD_BYTES_MIN;
    const bool is_read_back = readback.bytes >= COLD_BYTES_MIN;
    if (!arrives && !is_read_back)
        return;
    struct tally involved = {0};
    if (arrives)
        tally_add(&involved, &arrivals);
    if (is_read_back)
        tally_add(&involved, &readback);

    /* The host overwrites what only a prefetch put on the GPU. If that took no data along, all that
     * a kernel could have made of it is lost. */
    const bool may_be_unused =
        has_fact(diagnosis, FACT_PREFETCH_TO_GPU_CALL) && is_unused_by_kernels(diagnosis) &&
        has_fact(diagnosis, FACT_HOST_WRITE) && !has_fact(diagnosis, FACT_HOST_READ);
    const bool is_misplaced = may_be_unused && !has_fact(diagnosis, FACT_PREFETCHED_TO_GPU);
    const uint32_t host_marks = is_read_back ? 1U << MARK_READ_BACK : 0;
    const uint32_t gpu_marks = arrives ? 1U << MARK_FAULTED_IN : host_marks;
    struct situation situation =
        situation_of(diagnosis, is_misplaced ? PROBLEM_MISPLACED : PROBLEM_COLD, gpu_marks);
    situation.host_part = portion_of(diagnosis->index, diagnosis->allocation, host_marks);
    situation.varies_by_step |= differs_by_instance(diagnosis, &situation.part, arrivals.bytes);
    situation.host_varies = differs_by_instance(diagnosis, &situation.host_part, readback.bytes);
    situation.moves_to_gpu = arrives;
    situation.moves_to_host = is_read_back;
    situation.host_gains_more = involved.host_spared_ns > involved.gpu_spared_ns;
    situation.may_be_unused = may_be_unused;
    struct finding *const finding = add_finding(diagnosis, &involved, &situation);
    set_ranges(finding,
               portion_of(diagnosis->index, diagnosis->allocation, gpu_marks | host_marks));
    if (is_misplaced)
        buffer_add(&finding->headline, " is put on the GPU, and then the host overwrites it");
    else
        buffer_printf(&finding->headline, " moves %s by page faults%s",
                      bytes_text(involved.bytes).text,
                      finding->step_count > 0 ? ", which a prefetch would do faster" : "");
    if (is_read_back && situation.host_gains_more)
        add_direction(diagnosis, &finding->evidence, readback.bytes, false);
    if (arrives)
        add_direction(diagnosis, &finding->evidence, arrivals.bytes, true);
    if (is_read_back && !situation.host_gains_more)
        add_direction(diagnosis, &finding->evidence, readback.bytes, false);
    if (may_be_unused)
        add_placement(diagnosis, &finding->evidence);
    if (arrives)
        add_misfit(diagnosis, &finding->evidence, &situation);
}
