/* A plan in words and code, in the language of the program that it is for. */
#ifndef UM_WORDING_ADVICE_H
#define UM_WORDING_ADVICE_H

#include "analyze/base/buffer.h"
#include "analyze/wording/topic.h"

/* Only one remedy gets code, so that all of the code can be pasted. */
struct advice_text {
    struct buffer lead;         /* sentences up to that remedy; the first is not capitalised */
    struct buffer code;         /* lines, each ending in a newline */
    struct buffer alternatives; /* the sentences after it */
    bool is_script;             /* the code is for a shell, where a line must not be broken */
};

void advice_text_init(struct advice_text *text, const struct plan *plan, const struct topic *topic);
void advice_text_finish(struct advice_text *text);

#endif
