#include "analyze/findings/diagnosis.h"

void find_read_only_sharing(struct diagnosis *diagnosis) {
    const struct tally returns = with_way_out(diagnosis->facts, sum_of(diagnosis, FACT_RETURN));
    if (returns.peak < TRIPS_MIN || !has_fact(diagnosis, FACT_HOST_READ) ||
        !has_fact(diagnosis, FACT_GPU_READ) || has_fact(diagnosis, FACT_HOST_WRITE) ||
        has_fact(diagnosis, FACT_GPU_WRITE) || has_fact(diagnosis, FACT_UNKNOWN_ACCESS) ||
        !untried(diagnosis, REMEDY_READ_MOSTLY))
        return;
    struct finding *const finding = add_finding(diagnosis, &returns);
    buffer_printf(&finding->headline, " bounces %s times although both sides fault only to read it",
                  grouped_text(returns.peak).text);
    add_sentence(&finding->evidence, "%s left by fault and came back.",
                 bytes_text(returns.bytes).text);
    add_both_sides(diagnosis, &finding->evidence, FACT_RETURN, FACT_DEPARTURE);
    add_sentence(&finding->evidence,
                 "A write that follows a read of the same page leaves no record.");
    add_sentence(&finding->advice,
                 "if it is indeed not written, let each side keep a copy. After filling it:");
    add_calls(diagnosis, finding, REMEDY_READ_MOSTLY);
}
