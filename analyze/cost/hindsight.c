#include "analyze/cost/hindsight.h"

#include "analyze/cost/comparison.h"
#include "analyze/cost/steps.h"

struct hindsight {
    struct launch_comparison comparison;
    struct steps steps;
};

static void see_row(void *context, const struct code *code, const struct tally *tally) {
    launch_comparison_see(&((struct hindsight *)context)->comparison, code, tally);
}

static void refine_row(void *context, const struct code *code, struct tally *tally) {
    const struct hindsight *const hindsight = context;
    launch_comparison_correct(&hindsight->comparison, code, tally);
    steps_date(&hindsight->steps, code, tally);
}

void close_with_hindsight(struct accounts *accounts, const struct repeats *repeats,
                          const struct process_values *process) {
    struct hindsight hindsight;
    launch_comparison_init(&hindsight.comparison, repeats, &accounts->shortlist);
    steps_init(&hindsight.steps, repeats, &accounts->shortlist, process->kernels);
    book_close(&accounts->book, process, &(struct refiner){see_row, refine_row, &hindsight});
    steps_finish(&hindsight.steps);
    launch_comparison_finish(&hindsight.comparison);
}
