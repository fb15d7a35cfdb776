#include "analyze/findings/diagnosis.h"

static void add_sides(const struct diagnosis *diagnosis, struct buffer *out, enum fact fact) {
    const struct fact_key *side = NULL;
    for (size_t i = 0; i < 2; i++) {
        side = facts_heaviest_elsewhere(diagnosis->facts, fact, side ? side->device : 0);
        if (!side)
            break;
        add_sentence(out, fact == FACT_DRAG ? "It is prefetched to GPU %u" : "GPU %u faults on it",
                     diagnosis->run->device_numbers[side->device]);
        add_place_of(diagnosis, out, side);
        buffer_add(out, ".");
    }
}

void find_gpu_bounce(struct diagnosis *diagnosis) {
    const struct tally hops = sum_of(diagnosis, FACT_HOP);
    const struct tally drags = sum_of(diagnosis, FACT_DRAG);
    struct tally moves = hops;
    tally_add(&moves, &drags);
    if (moves.peak < 2 * TRIPS_MIN)
        return;
    struct situation situation = situation_of(diagnosis, PROBLEM_GPU_BOUNCE, 1U << MARK_HOPPED);
    situation.is_dragged = drags.bytes >= moves.bytes / 4;
    struct finding *const finding = add_finding(diagnosis, &moves, &situation);
    buffer_printf(&finding->headline, " %s between GPUs %s times",
                  situation.is_dragged ? "is dragged by prefetches" : "moves",
                  grouped_text(moves.peak).text);
    if (situation.is_dragged) {
        add_sentence(&finding->evidence, "%s moved by prefetch.", bytes_text(drags.bytes).text);
        add_sides(diagnosis, &finding->evidence, FACT_DRAG);
    }
    if (hops.bytes > 0) {
        add_sentence(&finding->evidence, "%s moved by fault.", bytes_text(hops.bytes).text);
        add_sides(diagnosis, &finding->evidence, FACT_HOP);
    }
}
