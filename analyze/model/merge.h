/* Adds one profile to another, in memory or row by row from a summary. */
#ifndef UM_MODEL_MERGE_H
#define UM_MODEL_MERGE_H

#include "analyze/model/profile.h"

struct merged_row {
    uint32_t id;
    uint32_t depth;
};

struct merger {
    struct profile *target;
    VECTOR(struct merged_row) rows[TABLE_COUNT]; /* by the source's id - 1 */
};

void merger_add_string(struct merger *merger, const char *text, size_t length);

/* The next row of a table, with the source's ids. Fails on an id that it has not been given, and
 * on nesting past the limits. */
bool merger_add_row(struct merger *merger, enum table table, const uint32_t *key,
                    const uint64_t *values);
void merger_finish(struct merger *merger);

void profile_merge(struct profile *target, const struct profile *source);

#endif
