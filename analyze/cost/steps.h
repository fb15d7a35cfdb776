/* Finds a process's steps, and says in which of them some traffic happened. */
#ifndef UM_COST_STEPS_H
#define UM_COST_STEPS_H

#include "analyze/cost/repeats.h"

/* `count` runs of something, evenly spread over the kernels from `first` to `last`. */
struct beat {
    uint64_t count, first, last;
};

struct steps {
    uint32_t marker; /* the repeat that runs once in each step; 0 where there is no loop */
    struct beat loop;
    uint64_t period;     /* the kernels in a step; 0 where a region marks it */
    struct map launches; /* by repeat_code: the beat of each kernel with traffic */
    uint64_t kernels;
};

void steps_init(struct steps *steps, const struct repeats *repeats, struct shortlist *shortlist,
                const struct process_values *process);
void steps_finish(struct steps *steps);

/* Turns a tally's times from kernels into steps, as a profile holds them. */
void steps_date(const struct steps *steps, const struct code *code, struct tally *tally);

#endif
