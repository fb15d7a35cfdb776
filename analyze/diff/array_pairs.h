/* Pairs the arrays of two runs, by what survives a rebuild. */
#ifndef UM_DIFF_ARRAY_PAIRS_H
#define UM_DIFF_ARRAY_PAIRS_H

#include "analyze/base/buffer.h"
#include "analyze/base/map.h"
#include "analyze/model/fact_index.h"

enum run_side { SIDE_BASE, SIDE_NEW, SIDE_COUNT };

struct array_pairs {
    const struct profile *profiles[SIDE_COUNT];
    struct interner keys;
    struct map matches[SIDE_COUNT]; /* unnamed allocation -> the key that it shares with its pair */
};

void array_pairs_init(struct array_pairs *pairs, const struct fact_index *const facts[SIDE_COUNT]);
void array_pairs_finish(struct array_pairs *pairs);

/* Appends bytes that are equal for two paired arrays, or nothing for allocation 0. They are not
 * UTF-8. */
void buffer_add_array_identity(struct buffer *out, const struct array_pairs *pairs,
                               enum run_side side, uint32_t id);

#endif
