/* What goes with a remedy, or stands in place of one. */
#ifndef UM_WORDING_CAVEATS_H
#define UM_WORDING_CAVEATS_H

#include "analyze/base/buffer.h"
#include "analyze/wording/topic.h"

/* What to know before applying the remedy, as sentences that each begin with a space. */
void add_remedy_caveat(struct buffer *out, const struct step *step, const struct topic *topic);

/* "if ...", or nothing. */
void add_condition(struct buffer *out, const struct step *step);

/* Why a plan is empty, where that is worth saying. */
void add_words_for_none(struct buffer *out, const struct topic *topic);

#endif
