/* Puts what a run measured in place of the model's waits, where it can. */
#ifndef UM_COST_COMPARISON_H
#define UM_COST_COMPARISON_H

#include "analyze/cost/repeats.h"

struct launch_comparison {
    const struct profile *profile;
    struct map losses; /* by repeat_code */
    struct map losses_in_place;
};

void launch_comparison_init(struct launch_comparison *comparison, const struct repeats *repeats,
                            struct shortlist *shortlist);
void launch_comparison_finish(struct launch_comparison *comparison);

/* Every row of the process is seen before any is corrected. */
void launch_comparison_see(struct launch_comparison *comparison, const struct code *code,
                           const struct tally *tally);
void launch_comparison_correct(const struct launch_comparison *comparison, const struct code *code,
                               struct tally *tally);

/* Likewise for a row of LEG_IN_PLACE. */
void launch_comparison_correct_in_place(const struct launch_comparison *comparison,
                                        const struct code *code, struct tally *tally);

#endif
