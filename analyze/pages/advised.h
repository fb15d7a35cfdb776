/* The ranges of one allocation that advice is in force on, or that prefetches have covered. */
#ifndef UM_PAGES_ADVISED_H
#define UM_PAGES_ADVISED_H

#include "analyze/base/memory.h"
#include "analyze/model/traffic.h"
#include "analyze/names/ids.h"

struct advised_range {
    uint64_t base, end;
    pattern kind; /* one of the HAS_ bits */
    struct context_id call;
};

/* Zeroed is empty. */
struct advised {
    VECTOR(struct advised_range) ranges;
    struct context_id last_calls[HINT_KINDS]; /* also of what has been unset */
};

/* Past ADVISED_RANGES_MAX, a range is joined to the nearest of its kind, which keeps searches
 * short. Returns false where that takes in a gap. */
bool advised_add(struct advised *advised, struct advised_range range);
void advised_remove(struct advised *advised, pattern kinds, uint64_t base, uint64_t end);

/* The kinds that cover some of a range. */
pattern advised_kinds(const struct advised *advised, uint64_t base, uint64_t end);

/* The sum of the sizes of its ranges of some kinds. */
uint64_t advised_bytes(const struct advised *advised, pattern kinds);

/* The call of one kind that covers some of a range, or else the last of that kind. */
struct context_id advised_call(const struct advised *advised, pattern kind, uint64_t base,
                               uint64_t end);

#endif
