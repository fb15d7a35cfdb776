#include "analyze/findings/diagnosis.h"

void find_gpu_first_touch(struct diagnosis *diagnosis) {
    const struct tally touches = sum_of(diagnosis, FACT_FIRST_TOUCH);
    if (touches.bytes < COLD_BYTES_MIN)
        return;
    struct finding *const finding = add_finding(diagnosis, &touches);
    buffer_add(&finding->headline, " gets its pages one GPU fault at a time");
    add_sentence(&finding->evidence,
                 "%s fault groups moved nothing: the GPU was the first to touch up to %s",
                 grouped_text(touches.count).text, bytes_text(touches.bytes).text);
    add_main_place(diagnosis, &finding->evidence, FACT_FIRST_TOUCH, touches.bytes);
    buffer_add(&finding->evidence, ".");

    const uint32_t remedies = untried(diagnosis, REMEDY_PREFETCH_TO_GPU);
    if (remedies) {
        add_sentence(&finding->advice, "create the pages in one step, just before that launch:");
    } else {
        add_sentence(&finding->advice, "widen the existing prefetch");
        add_place(diagnosis, &finding->advice, FACT_PREFETCH_TO_GPU_CALL);
        buffer_add(&finding->advice, " to all the pages used, and issue it before that launch.");
    }
    add_calls(diagnosis, finding, remedies);
}
