/* The ranges of each live allocation that the program has given advice for. */
#ifndef UM_OWNERS_ADVISED_H
#define UM_OWNERS_ADVISED_H

#include "analyze/owners/instance.h"

struct advised_range {
    uint64_t base, end;
    enum fact fact; /* the call */
    uint32_t context;
    bool is_unset;
};

struct advised_ranges {
    VECTOR(struct advised_range) all;
};

/* Zeroed is empty. */
struct advised {
    struct map roots; /* by instance number */
};

void advised_finish(struct advised *advised);

/* Past ADVISED_RANGES_MAX, a range is joined to the nearest of its kind, which keeps searches
 * short. Returns false where that takes in a gap. */
bool advised_add(struct advised *advised, struct instance *root, struct advised_range range);
void advised_unset_read_mostly(struct advised *advised, const struct instance *root, uint64_t base,
                               uint64_t end);
void advised_forget(struct advised *advised, const struct instance *instance);

/* NULL where there are none. */
static inline struct advised_ranges *advised_of(const struct advised *advised,
                                                const struct instance *root) {
    return root->has_advice ? map_get(&advised->roots, root->number).pointer : NULL;
}

bool is_read_mostly(const struct advised_ranges *ranges, uint64_t address);

#endif
