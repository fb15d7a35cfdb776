#include "analyze/findings/diagnosis.h"

void find_gpu_bounce(struct diagnosis *diagnosis) {
    const struct tally hops = sum_of(diagnosis, FACT_HOP);
    if (hops.peak < 2 * TRIPS_MIN)
        return;
    struct finding *const finding = add_finding(diagnosis, &hops);
    buffer_printf(&finding->headline, " moves between GPUs %s times", grouped_text(hops.peak).text);
    add_sentence(&finding->evidence, "%s moved by fault.", bytes_text(hops.bytes).text);
    const struct fact_key *side = NULL;
    for (size_t i = 0; i < 2; i++) {
        side = facts_heaviest_elsewhere(diagnosis->facts, FACT_HOP, side ? side->device : 0);
        if (!side)
            break;
        add_sentence(&finding->evidence, "GPU %u pulls it",
                     diagnosis->run->device_numbers[side->device]);
        add_place_of(diagnosis, &finding->evidence, side);
        buffer_add(&finding->evidence, ".");
    }
    const uint32_t remedies = untried(diagnosis, REMEDY_PREFER_GPU | REMEDY_ACCESSED_BY_PEER);
    add_sentence(&finding->advice, "split it between the GPUs on 2 MiB boundaries.");
    if (remedies)
        add_sentence(&finding->advice,
                     "Or keep it on one and map it on the other. After allocating:");
    add_calls(diagnosis, finding, remedies);
}
