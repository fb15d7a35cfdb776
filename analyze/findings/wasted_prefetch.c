#include "analyze/findings/diagnosis.h"

void find_wasted_prefetch(struct diagnosis *diagnosis) {
    struct tally wasted = sum_of(diagnosis, FACT_WASTED_PREFETCH);
    if (wasted.bytes == 0)
        return;
    const struct tally prefetched = sum_of(diagnosis, FACT_PREFETCHED_TO_GPU);
    wasted.copy_ns += prorate(prefetched.copy_ns, wasted.bytes, prefetched.bytes);
    /* Pages that were pulled back must come again, by fault this time. */
    const struct tally returns = sum_of(diagnosis, FACT_RETURN);
    wasted.stall_ns += prorate(returns.stall_ns, wasted.bytes, returns.bytes);
    wasted.copy_ns += prorate(returns.copy_ns, wasted.bytes, returns.bytes);

    struct finding *const finding = add_finding(diagnosis, &wasted);
    buffer_add(&finding->headline, " is prefetched, but leaves the GPU before any kernel runs");
    add_sentence(&finding->evidence, "Of %s prefetched", bytes_text(prefetched.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_PREFETCHED_TO_GPU);
    const bool is_evicted = sum_of(diagnosis, FACT_EVICTION).bytes >= wasted.bytes &&
                            !has_fact(diagnosis, FACT_DEPARTURE);
    buffer_printf(&finding->evidence, ", %s was %s", bytes_text(wasted.bytes).text,
                  is_evicted ? "evicted" : "pulled back");
    add_place(diagnosis, &finding->evidence, FACT_WASTED_PREFETCH);
    buffer_add(&finding->evidence, ".");
    add_sentence(&finding->advice,
                 is_evicted ? "prefetch only what the next kernel uses and the GPU can hold."
                            : "move that prefetch to just before the kernel, after the host's "
                              "last use of the array.");
}
