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

static void add_direction(const struct diagnosis *diagnosis, struct finding *finding,
                          uint64_t bytes, bool is_to_gpu) {
    const char *const side = is_to_gpu ? "GPU" : "host";
    add_sentence(&finding->evidence, "The %s fetched %s", side, bytes_text(bytes).text);
    const enum fact arrival =
        2 * sum_of(diagnosis, FACT_ARRIVAL).bytes >= bytes ? FACT_ARRIVAL : FACT_RETURN;
    add_main_place(diagnosis, &finding->evidence, is_to_gpu ? arrival : FACT_DEPARTURE, bytes);
    buffer_add(&finding->evidence, ".");
    if (!is_to_gpu)
        add_stack_hint(diagnosis, &finding->evidence, FACT_DEPARTURE);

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

    struct finding *const finding = add_finding(diagnosis, &involved);
    buffer_printf(&finding->headline, " moves %s by page faults that a prefetch would remove",
                  bytes_text(involved.bytes).text);
    const bool host_gains_more = involved.host_spared_ns > involved.gpu_spared_ns;
    if (is_read_back && host_gains_more)
        add_direction(diagnosis, finding, readback.bytes, false);
    if (arrives)
        add_direction(diagnosis, finding, arrivals.bytes, true);
    if (is_read_back && !host_gains_more)
        add_direction(diagnosis, finding, readback.bytes, false);
    add_calls(diagnosis, finding,
              untried(diagnosis, (arrives ? REMEDY_PREFETCH_TO_GPU : 0) |
                                     (is_read_back ? REMEDY_PREFETCH_TO_HOST : 0)));
}
