#include "analyze/findings/diagnosis.h"

/* Rather than pulled back by the host: the same code then stands behind both facts. */
static bool was_evicted(const struct diagnosis *diagnosis) {
    const struct fact_key *const waste = facts_heaviest(diagnosis->facts, FACT_WASTED_PREFETCH);
    const struct facts evictions = facts_only(diagnosis->facts, FACT_EVICTION);
    for (size_t i = 0; waste && i < evictions.count; i++) {
        const struct fact_key *const key = facts_key(evictions, i);
        if (key->stack == waste->stack && key->kernel == waste->kernel &&
            key->region == waste->region &&
            (key->stack != 0 || !has_fact(diagnosis, FACT_DEPARTURE)))
            return true;
    }
    return false;
}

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

    const bool is_evicted = was_evicted(diagnosis);
    struct situation situation =
        situation_of(diagnosis, PROBLEM_WASTED_PREFETCH, 1U << MARK_WASTED);
    situation.is_evicted = is_evicted;
    if (is_evicted && diagnosis->setting.capacity.room_bytes < situation.size_bytes)
        situation.fit = FIT_TOO_LARGE;
    situation.may_be_unused = !is_evicted && wasted.bytes >= prefetched.bytes &&
                              is_unused_by_kernels(diagnosis) && diagnosis->setting.sees_gpu_use;
    struct finding *const finding = add_finding(diagnosis, &wasted, &situation);
    buffer_add(&finding->headline, " is prefetched, but leaves the GPU before any kernel runs");
    add_sentence(&finding->evidence, "Of %s prefetched", bytes_text(prefetched.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_PREFETCHED_TO_GPU);
    if (is_evicted || returns.peak < TRIPS_MIN)
        finding->traffic = is_evicted ? TRAFFIC_EVICTED : TRAFFIC_COLD;
    buffer_printf(&finding->evidence, ", %s was %s", bytes_text(wasted.bytes).text,
                  is_evicted ? "evicted" : "pulled back");
    add_place(diagnosis, &finding->evidence, FACT_WASTED_PREFETCH);
    buffer_add(&finding->evidence, ".");
    if (is_evicted)
        add_capacity(diagnosis, &finding->evidence, diagnosis->setting.evicted_at_once);
}
