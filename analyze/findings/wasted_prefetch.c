#include "analyze/findings/diagnosis.h"

void find_wasted_prefetch(struct diagnosis *diagnosis) {
    struct tally wasted = sum_of(diagnosis, FACT_WASTED_PREFETCH);
    if (wasted.bytes == 0)
        return;
    const struct tally prefetched = sum_of(diagnosis, FACT_PREFETCHED_TO_GPU);
    const struct tally way_in = tally_times_of(&prefetched, wasted.bytes);
    /* Pages that were pulled back must come again, by fault this time. */
    const struct tally returns = sum_of(diagnosis, FACT_RETURN);
    const struct tally way_back = tally_times_of(&returns, wasted.bytes);
    tally_add(&wasted, &way_in);
    tally_add(&wasted, &way_back);

    struct finding *const finding = add_finding(diagnosis, &wasted);
    buffer_add(&finding->headline, " is prefetched, but leaves the GPU before any kernel runs");
    add_sentence(&finding->evidence, "Of %s prefetched", bytes_text(prefetched.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_PREFETCHED_TO_GPU);
    const bool is_evicted = sum_of(diagnosis, FACT_EVICTION).bytes >= wasted.bytes &&
                            !has_fact(diagnosis, FACT_DEPARTURE);
    if (is_evicted || returns.peak < TRIPS_MIN)
        finding->traffic = is_evicted ? TRAFFIC_EVICTED : TRAFFIC_COLD;
    buffer_printf(&finding->evidence, ", %s was %s", bytes_text(wasted.bytes).text,
                  is_evicted ? "evicted" : "pulled back");
    add_place(diagnosis, &finding->evidence, FACT_WASTED_PREFETCH);
    buffer_add(&finding->evidence, ".");
    add_sentence(&finding->advice,
                 is_evicted ? "prefetch only what the next kernel uses and the GPU can hold."
                            : "move that prefetch to just before the kernel, after the host's "
                              "last use of the array.");
}
