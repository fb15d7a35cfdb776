/* The host's faults on those pages of a block that have never moved; gaps.c says what they prove.
 *
 * A sweep faults on a few scattered pages of each block. As marks of its runs, those would cut the
 * block into many, so they are bits beside the runs. A page's bits mean nothing once it has moved.
 * Ranges are not empty, and lie within the block. */
#ifndef UM_PAGES_TOUCHES_H
#define UM_PAGES_TOUCHES_H

#include "analyze/names/limits.h"

/* With its prefetcher on, the driver makes all of the 64 KiB around a fault. */
enum { GROUP_BYTES = 64 << 10, GROUPS = DRIVER_BLOCK_SIZE / GROUP_BYTES };

/* Each array has a bit for each grain of each group. */
struct touches {
    uint16_t faulted[GROUPS];
    uint16_t made[GROUPS]; /* by that fault, as far as is known yet */
    uint32_t made_groups;  /* a bit for each group that has such a page */
};

enum touch {
    TOUCH_FAULTED,
    TOUCH_MADE,
    TOUCH_MADE_OR_BESIDE, /* the driver made it along with a faulted page, if not for its own */
};

static inline uint32_t group_of(uint64_t address) {
    return address / GROUP_BYTES % GROUPS;
}

static inline uint16_t bit_in_group(uint64_t address) {
    return (uint16_t)(1U << address % GROUP_BYTES / GRAIN_SIZE);
}

/* Whether any page of the range was touched like this. `touches` may be NULL. */
bool touches_have(const struct touches *touches, uint64_t base, uint64_t end, enum touch touch);

/* The faults in the range have made their pages. */
void touches_confirm(struct touches *touches, uint64_t base, uint64_t end);

void touches_forget(struct touches *touches, uint64_t base, uint64_t end);

#endif
