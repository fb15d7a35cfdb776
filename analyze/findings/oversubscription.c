#include "analyze/findings/diagnosis.h"

void find_oversubscription(struct diagnosis *diagnosis) {
    const struct tally refetches = sum_of(diagnosis, FACT_REFETCH);
    const bool is_by_fault = refetches.bytes > sum_of(diagnosis, FACT_REFETCH_BY_PREFETCH).bytes;
    /* Prefetching before each use is the cure where the excess is large. */
    if (refetches.bytes == 0 ||
        (!is_by_fault && !capacity_has_remedy(&diagnosis->setting.capacity)))
        return;
    const struct tally evictions = sum_of(diagnosis, FACT_EVICTION);
    struct tally involved = refetches;
    tally_add(&involved, &evictions);
    struct situation situation = situation_of(diagnosis, PROBLEM_EVICTION, 1U << MARK_EVICTED);
    situation.moves_to_gpu = is_by_fault;
    struct finding *const finding = add_finding(diagnosis, &involved, &situation);
    finding->variant = 0;
    buffer_add(&finding->headline, " is evicted from the GPU and fetched again");
    add_sentence(&finding->evidence, "%s was evicted, and %s came back",
                 bytes_text(evictions.bytes).text, bytes_text(refetches.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_REFETCH);
    buffer_add(&finding->evidence, ".");
    add_partners(diagnosis, &finding->evidence, FACT_EVICTED_BY, " It was evicted by ",
                 "its own pages");
    add_capacity(diagnosis, &finding->evidence, diagnosis->setting.capacity.excess_bytes);
}
