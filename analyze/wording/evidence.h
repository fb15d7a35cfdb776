/* What the log shows of a subject: labelled places and figures, and remarks on them. */
#ifndef UM_WORDING_EVIDENCE_H
#define UM_WORDING_EVIDENCE_H

#include "analyze/wording/clues.h"

void evidence_init(struct evidence *evidence, const struct subject *subject);
void evidence_finish(struct evidence *evidence);

#endif
