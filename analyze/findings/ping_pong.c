#include "analyze/findings/diagnosis.h"

void find_ping_pong(struct diagnosis *diagnosis) {
    const struct tally returns = with_way_out(diagnosis->facts, sum_of(diagnosis, FACT_RETURN));
    if (returns.peak < TRIPS_MIN)
        return;
    struct situation situation = bouncing_situation(diagnosis, PROBLEM_BOUNCING);
    situation.is_only_read &= has_fact(diagnosis, FACT_HOST_READ);
    struct finding *const finding = add_finding(diagnosis, &returns, &situation);
    buffer_printf(&finding->headline, " %s between host and GPU %s times",
                  situation.part.bytes || situation.varies_by_step ? "has pages that bounce"
                                                                   : "bounces",
                  grouped_text(returns.peak).text);
    add_sentence(&finding->evidence, "%s went to the host and came back, through page faults.",
                 bytes_text(returns.bytes).text);
    add_both_sides(diagnosis, &finding->evidence, FACT_RETURN, FACT_DEPARTURE);
    if (diagnosis->family != diagnosis->allocation &&
        add_partners(diagnosis, &finding->evidence, FACT_SHARES_POOL_PAGE_WITH,
                     " Its pages also hold other pieces of its pool: ", "others of its name"))
        add_sentence(&finding->evidence,
                     "If the two sides use different pieces, take those from different pools.");
    if (has_fact(diagnosis, FACT_MAYBE_REUSED))
        add_sentence(&finding->evidence,
                     "The program freed and allocated meanwhile, so some of these may be "
                     "new arrays at old addresses.");
}
