#include "analyze/findings/diagnosis.h"

void find_thrashing(struct diagnosis *diagnosis) {
    const struct tally thrashes = sum_of(diagnosis, FACT_THRASHING);
    const struct tally throttles = sum_of(diagnosis, FACT_THROTTLING);
    if (thrashes.count == 0 && throttles.count == 0)
        return;
    struct tally involved = with_way_out(diagnosis->facts, sum_of(diagnosis, FACT_THRASHED_RETURN));
    involved.stall_ns += throttles.stall_ns;
    involved.gpu_wait_ns += throttles.stall_ns;
    struct situation situation = bouncing_situation(diagnosis, PROBLEM_THRASHING);
    struct finding *const finding = add_finding(diagnosis, &involved, &situation);
    /* The fix also removes the trips that led the driver to flag those pages. */
    const struct tally returns = sum_of(diagnosis, FACT_RETURN);
    struct tally earlier = tally_times_of(&returns, thrashes.bytes);
    earlier.bytes = thrashes.bytes;
    earlier = with_way_out(diagnosis->facts, earlier);
    tally_add(&involved, &earlier);
    finding->saving = saving_of(diagnosis->run, &involved, finding->cure);
    if (returns.peak < TRIPS_MIN)
        finding->traffic = returns.count > 0 ? TRAFFIC_COLD : TRAFFIC_BETWEEN_GPUS;
    buffer_add(&finding->headline, " is used by two processors at once");
    if (thrashes.count > 0)
        add_sentence(&finding->evidence, "The driver flagged thrashing %s.",
                     times_text(thrashes.count).text);
    if (throttles.count > 0)
        add_sentence(&finding->evidence, "It made a processor wait %s, for %s in all.",
                     times_text(throttles.count).text, duration_text(throttles.stall_ns).text);
    add_both_sides(diagnosis, &finding->evidence,
                   has_fact(diagnosis, FACT_RETURN) ? FACT_RETURN : FACT_THRASHING, FACT_DEPARTURE);
}
