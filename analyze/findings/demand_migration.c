#include "analyze/findings/diagnosis.h"

/* What the host fetched by fault and kept: results being read back. */
static struct tally readback_of(const struct diagnosis *diagnosis) {
    struct tally departures = sum_of(diagnosis, FACT_DEPARTURE);
    const struct tally returns = sum_of(diagnosis, FACT_RETURN);
    const uint64_t kept = departures.bytes - MIN(returns.bytes, departures.bytes);
    /* The last leg of a ping-pong is part of that finding. */
    if (returns.peak >= TRIPS_MIN && kept <= 2 * returns.bytes / returns.peak)
        return (struct tally){0};
    departures.copy_ns = prorate(departures.copy_ns, kept, departures.bytes);
    departures.stall_ns = 0;
    departures.bytes = kept;
    return departures;
}

static void add_direction(const struct diagnosis *diagnosis, struct finding *finding,
                          uint64_t bytes, bool is_to_gpu) {
    const char *const side = is_to_gpu ? "GPU" : "host";
    add_sentence(&finding->evidence, "The %s fetched %s", side, bytes_text(bytes).text);
    add_place(diagnosis, &finding->evidence, is_to_gpu ? FACT_ARRIVAL : FACT_DEPARTURE);
    buffer_add(&finding->evidence, ".");

    const bool is_first = finding->advice.size == 0;
    if (untried(diagnosis, is_to_gpu ? REMEDY_PREFETCH_TO_GPU : REMEDY_PREFETCH_TO_HOST)) {
        add_sentence(&finding->advice, "%s it to the %s just before %s.",
                     is_first ? "prefetch" : "Prefetch", side,
                     is_to_gpu ? "that launch" : "the host's code");
        return;
    }
    add_sentence(&finding->advice, "%s the existing prefetch to the %s",
                 is_first ? "widen" : "Widen", side);
    add_place(diagnosis, &finding->advice,
              is_to_gpu ? FACT_PREFETCH_TO_GPU_CALL : FACT_PREFETCH_TO_HOST_CALL);
    buffer_add(&finding->advice, " to all the pages used, or make it finish earlier.");
}

void find_demand_migration(struct diagnosis *diagnosis) {
    const struct tally arrivals = sum_of(diagnosis, FACT_ARRIVAL);
    const struct tally readback = readback_of(diagnosis);
    const uint64_t instances = size_of(diagnosis).instances;
    const bool arrives = arrivals.bytes / instances >= COLD_BYTES_MIN;
    const bool is_read_back = readback.bytes / instances >= COLD_BYTES_MIN;
    if (!arrives && !is_read_back)
        return;
    struct tally involved = {0};
    if (arrives)
        tally_add(&involved, &arrivals);
    if (is_read_back)
        tally_add(&involved, &readback);

    struct finding *const finding = add_finding(diagnosis, &involved);
    buffer_printf(&finding->headline, " moves %s by page faults that a prefetch would remove",
                  bytes_text(involved.bytes).text);
    if (arrives)
        add_direction(diagnosis, finding, arrivals.bytes, true);
    if (is_read_back)
        add_direction(diagnosis, finding, readback.bytes, false);
    add_calls(diagnosis, finding,
              untried(diagnosis, (arrives ? REMEDY_PREFETCH_TO_GPU : 0) |
                                     (is_read_back ? REMEDY_PREFETCH_TO_HOST : 0)));
}
