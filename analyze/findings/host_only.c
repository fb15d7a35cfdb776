#include "analyze/findings/diagnosis.h"

/* The first faults of a sweep bring 64, 64, 128 and 256 KiB. */
enum { FAULTS_MIN = 4 };

bool is_host_only(const struct diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->facts.count; i++) {
        if (!is_host_fact(facts_key(diagnosis->facts, i)->fact))
            return false;
    }
    return diagnosis->setting.sees_gpu_use && sum_of(diagnosis, FACT_HOST_ONLY).count >= FAULTS_MIN;
}

void find_host_only(struct diagnosis *diagnosis) {
    if (!is_host_only(diagnosis) || size_of(diagnosis).total_bytes < COLD_BYTES_MIN / 2)
        return;
    const struct tally faults = sum_of(diagnosis, FACT_HOST_ONLY);
    struct situation situation = situation_of(diagnosis, PROBLEM_HOST_ONLY, 0);
    struct finding *const finding = add_finding(diagnosis, &faults, &situation);
    finding->has_cost = false;
    buffer_add(&finding->headline, " is managed memory that no GPU ever touches");
    add_sentence(&finding->evidence, "The host took %s driver faults on its %s",
                 grouped_text(faults.count).text, bytes_text(size_of(diagnosis).total_bytes).text);
    add_place(diagnosis, &finding->evidence, FACT_HOST_ONLY);
    buffer_add(&finding->evidence, ".");
    add_sentence(&finding->evidence, diagnosis->run->kernels == 0
                                         ? "No kernel ran."
                                         : "If a kernel had used it, the log would show that.");
}
