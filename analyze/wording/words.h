#ifndef UM_WORDING_WORDS_H
#define UM_WORDING_WORDS_H

#include "analyze/base/buffer.h"
#include "analyze/wording/topic.h"

/* What to do, as a clause without its full stop. */
void add_remedy_words(struct buffer *out, const struct step *step, const struct topic *topic);

#endif
