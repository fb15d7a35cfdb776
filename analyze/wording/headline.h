#ifndef UM_WORDING_HEADLINE_H
#define UM_WORDING_HEADLINE_H

#include "analyze/wording/subject.h"

/* One sentence, without its full stop. It has no sums over ranks, since the saving that follows it
 * is for each rank. */
void add_headline(const struct subject *subject, struct buffer *out);

/* The partners of some legs, with their bytes if those are known. Returns how many there are. */
size_t add_partners(const struct subject *subject, struct buffer *out, uint32_t legs,
                    const char *self);

#endif
