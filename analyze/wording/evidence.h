/* What the log shows of a subject: labelled places and figures, and remarks on them. */
#ifndef UM_WORDING_EVIDENCE_H
#define UM_WORDING_EVIDENCE_H

#include "analyze/wording/subject.h"

/* It reads both as "LABEL: TEXT" and as the sentence "ACTOR TEXT." */
struct clue {
    const char *label;
    struct buffer actor, text;
};

struct evidence {
    VECTOR(struct clue) clues;
    struct buffer remarks; /* sentences */
};

void evidence_init(struct evidence *evidence, const struct subject *subject);
void evidence_finish(struct evidence *evidence);

#endif
