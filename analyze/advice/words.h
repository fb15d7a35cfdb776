#ifndef UM_ADVICE_WORDS_H
#define UM_ADVICE_WORDS_H

#include "analyze/advice/plan.h"
#include "analyze/base/buffer.h"

/* What to do, as a clause without its full stop. */
void add_remedy_words(struct buffer *out, const struct step *step,
                      const struct situation *situation);

/* What someone who does that must know, as sentences that each begin with a space. */
void add_remedy_caveat(struct buffer *out, const struct step *step,
                       const struct situation *situation);

/* Why a plan is empty, where that is worth saying. */
void add_words_for_none(struct buffer *out, const struct situation *situation);

#endif
