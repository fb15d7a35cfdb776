/* A finding or a problem in words. Control characters are escaped only where names are shortened.
 */
#ifndef UM_WORDING_STORY_H
#define UM_WORDING_STORY_H

#include "analyze/wording/advice.h"
#include "analyze/wording/evidence.h"

struct story {
    struct buffer headline; /* one sentence, without its full stop */
    struct evidence evidence;
    struct buffer quote; /* "FILE:LINE: the allocating line", or empty */
    struct advice_text advice;
    uint32_t allocation; /* that it leads with; may be 0 */
};

void story_of_finding(struct story *story, struct narrator *narrator,
                      const struct finding *finding);
void story_of_problem(struct story *story, struct narrator *narrator,
                      const struct problem *problem);
void story_finish(struct story *story);

/* The headline, the evidence and the quote as one paragraph. */
void buffer_add_evidence(struct buffer *out, const struct story *story);

/* Its sentences of advice, and then any code. */
void buffer_add_advice(struct buffer *out, const struct story *story);

#endif
