#ifndef UM_WORDING_CODE_H
#define UM_WORDING_CODE_H

#include "analyze/base/buffer.h"
#include "analyze/wording/topic.h"

/* Lines that compile in the program's language and CUDA version, given the topic's variable,
 * `bytes`, `device` and `stream`. Nothing where there is no such code. */
void add_remedy_code(struct buffer *code, const struct step *step, const struct topic *topic);

#endif
