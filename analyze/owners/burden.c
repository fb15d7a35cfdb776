#include "analyze/owners/burden.h"

#include "analyze/model/view.h"

void burden_add_cell(struct burden *burden, const struct cell_values *values) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        burden->metrics.value[metric] += values->value[metric];
}

/* The facts that are left out describe these same bytes again, or cost no time. */
void burden_add_fact(struct burden *burden, enum fact fact, const struct tally *tally) {
    switch (fact) {
    case FACT_ARRIVAL:
    case FACT_FIRST_TOUCH:
        tally_add(&burden->first_uses, tally);
        break;
    case FACT_DEPARTURE:
        tally_add(&burden->departures, tally);
        break;
    case FACT_RETURN:
        burden->returned_bytes += tally->bytes;
        tally_add(&burden->repeats, tally);
        break;
    case FACT_THROTTLING:
        burden->repeats.gpu_wait_ns += tally->stall_ns;
        break;
    case FACT_REFETCH:
    case FACT_REPEAT:
    case FACT_EVICTION:
    case FACT_WASTED_PREFETCH:
    case FACT_HOP:
    case FACT_DRAG:
    case FACT_ADVISED_WRITE:
    case FACT_HOST_ONLY:
        tally_add(&burden->repeats, tally);
        break;
    default:
        break;
    }
}

static uint64_t wait_of(const struct tally *tally) {
    return tally->gpu_wait_ns + tally->host_wait_ns;
}

static uint64_t spared_of(const struct tally *tally) {
    return tally->gpu_spared_ns + tally->host_spared_ns;
}

/* A departure is part of a round trip as far as its bytes came back, and else a first use. */
static uint64_t curable_time(const struct burden *burden) {
    const struct tally *const departures = &burden->departures;
    const struct tally way_out = tally_times_of(departures, burden->returned_bytes);
    return spared_of(&burden->first_uses) + wait_of(&burden->repeats) + wait_of(&way_out) +
           spared_of(departures) - spared_of(&way_out);
}

struct process_values burden_values(const struct burden *burden, uint64_t explicit_stall_ns) {
    struct metrics faulted = burden->metrics;
    faulted.value[METRIC_COPY_NS] -=
        prorate(faulted.value[METRIC_COPY_NS], faulted.value[METRIC_USER_PREFETCH_BYTES],
                metrics_bytes_moved(&faulted));
    /* Stalls that other work hid cost nothing, and those inside cudaMemcpy are that call's. */
    const uint64_t harmless_ns =
        burden->first_uses.hidden_ns + burden->repeats.hidden_ns + explicit_stall_ns;
    const uint64_t by_faults = time_lost(&faulted), by_all = time_lost(&burden->metrics);
    return (struct process_values){
        .curable_ns = curable_time(burden),
        .fault_ns = MAX(by_faults - MIN(by_faults, harmless_ns), wait_of(&burden->departures)),
        .traffic_ns = by_all - MIN(by_all, harmless_ns)};
}
