#include "analyze/findings/diagnosis.h"

void find_harmful_advice(struct diagnosis *diagnosis) {
    const struct tally writes = sum_of(diagnosis, FACT_ADVISED_WRITE);
    struct tally involved = sum_of(diagnosis, FACT_ADVISED_COPY);
    if (writes.count < TRIPS_MIN || involved.count < TRIPS_MIN)
        return;
    involved = with_way_out(diagnosis->facts, involved);
    involved.stall_ns += writes.stall_ns;
    involved.gpu_wait_ns += writes.stall_ns;
    involved.host_wait_ns += writes.host_wait_ns;
    struct situation situation =
        situation_of(diagnosis, PROBLEM_HARMFUL_ADVICE, 1U << MARK_BOUNCED);
    struct finding *const finding = add_finding(diagnosis, &involved, &situation);
    buffer_add(&finding->headline, " is advised ReadMostly, but is written");
    add_sentence(&finding->evidence, "%s write faults", grouped_text(writes.count).text);
    add_place(diagnosis, &finding->evidence, FACT_ADVISED_WRITE);
    buffer_printf(&finding->evidence, " discarded the other side's copy, so %s was copied again",
                  bytes_text(involved.bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_ADVISED_COPY);
    buffer_add(&finding->evidence, ".");
}
