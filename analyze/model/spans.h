/* Writes ascending ranks as "ranks 0-3, 7", up to a few spans. */
#ifndef UM_MODEL_SPANS_H
#define UM_MODEL_SPANS_H

#include "analyze/base/buffer.h"

/* Zeroed is empty. */
struct spans {
    struct buffer text;
    uint64_t count;
    uint32_t first, last, written;
};

void spans_add(struct spans *spans, uint32_t number);
void spans_finish(struct spans *spans, struct buffer *out);

#endif
