#ifndef UM_ADVICE_CODE_H
#define UM_ADVICE_CODE_H

#include "analyze/advice/plan.h"
#include "analyze/base/buffer.h"

/* Lines that compile in the program's language and CUDA version, given the situation's variable,
 * `bytes`, `device` and `stream`. Nothing where there is no such code. */
void add_remedy_code(struct buffer *code, const struct step *step,
                     const struct situation *situation);

/* Whether a step is a prefetch that the program makes, though not to enough effect. */
static inline bool is_already_called(const struct step *step, const struct situation *situation) {
    return (step->remedy == REMEDY_PREFETCH_TO_GPU &&
            situation->calls_made & CALL_PREFETCH_TO_GPU) ||
           (step->remedy == REMEDY_PREFETCH_TO_HOST &&
            situation->calls_made & CALL_PREFETCH_TO_HOST);
}

#endif
