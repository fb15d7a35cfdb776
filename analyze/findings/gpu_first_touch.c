#include "analyze/findings/diagnosis.h"

void find_gpu_first_touch(struct diagnosis *diagnosis) {
    const struct tally touches = sum_of(diagnosis, FACT_FIRST_TOUCH);
    /* A fault whose migrations were lost looks just the same. */
    if (touches.bytes < COLD_BYTES_MIN || diagnosis->index->has_holes)
        return;
    struct situation situation = situation_of(diagnosis, PROBLEM_COLD, 1U << MARK_FIRST_TOUCHED);
    situation.moves_to_gpu = true;
    struct finding *const finding = add_finding(diagnosis, &touches, &situation);
    buffer_add(&finding->headline, " is first touched on the GPU, so faults must create its pages");
    add_sentence(&finding->evidence,
                 "%s groups of faults copied nothing. They created pages for up to %s",
                 grouped_text(touches.count).text, bytes_text(touches.bytes).text);
    add_main_place(diagnosis, &finding->evidence, FACT_FIRST_TOUCH, touches.bytes);
    buffer_add(&finding->evidence, ".");
    add_misfit(diagnosis, &finding->evidence, &situation);
}
