#include "analyze/findings/diagnosis.h"

void find_read_only_sharing(struct diagnosis *diagnosis) {
    const struct tally returns = with_way_out(diagnosis->facts, sum_of(diagnosis, FACT_RETURN));
    if (returns.peak < TRIPS_MIN || !has_fact(diagnosis, FACT_HOST_READ) ||
        !is_only_read(diagnosis) || calls_made(diagnosis) & CALL_READ_MOSTLY)
        return;
    struct situation situation = bouncing_situation(diagnosis, PROBLEM_BOUNCING);
    struct finding *const finding = add_finding(diagnosis, &returns, &situation);
    buffer_printf(&finding->headline, " bounces %s times although both sides fault only to read it",
                  grouped_text(returns.peak).text);
    add_sentence(&finding->evidence, "%s went to the host and came back, through page faults.",
                 bytes_text(returns.bytes).text);
    add_both_sides(diagnosis, &finding->evidence, FACT_RETURN, FACT_DEPARTURE);
    add_sentence(&finding->evidence,
                 "A write that follows a read of the same page leaves no record.");
}
