/* What evidence is made of. */
#ifndef UM_WORDING_CLUES_H
#define UM_WORDING_CLUES_H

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

/* Returns the clue's text, to be filled in. */
struct buffer *add_clue(struct evidence *evidence, const char *label, const char *actor);

/* Adds a clue about the code behind some legs, if they have any rows. */
void add_code_clue(struct evidence *evidence, const struct subject *subject, const char *label,
                   const char *actor, const char *deed, uint32_t legs);

const char *it_or_them(const struct subject *subject);

/* Follows a figure that is a sum over processes; empty for one process. */
const char *over_processes(const struct subject *subject);

#endif
