/* The host's faults on those pages of a block that have never moved; gaps.c says what they prove.
 *
 * A sweep faults on a few scattered pages of each block. As marks of its runs, those would cut the
 * block into many, so they are bits beside the runs. Ask only about pages that have not moved.
 * Ranges are not empty, and lie within the block. */
#ifndef UM_PAGES_TOUCHES_H
#define UM_PAGES_TOUCHES_H

#include "analyze/names/limits.h"

/* With its prefetcher on, the driver makes all of the 64 KiB around a fault. */
enum { GROUP_BYTES = 64 << 10 };

enum { WORD_BYTES = 64 * GRAIN_SIZE, BLOCK_WORDS = DRIVER_BLOCK_SIZE / WORD_BYTES };

/* Each has a bit for each grain. */
struct touches {
    uint64_t faulted[BLOCK_WORDS];
    uint64_t made[BLOCK_WORDS]; /* by that fault, as far as is known yet */
};

enum touch {
    TOUCH_FAULTED,
    TOUCH_MADE,
    TOUCH_MADE_OR_BESIDE, /* or it had no fault, and another page of its group was made */
};

static inline size_t word_of(uint64_t address) {
    return address / WORD_BYTES % BLOCK_WORDS;
}

static inline uint64_t bit_in_word(uint64_t address) {
    return UINT64_C(1) << address / GRAIN_SIZE % 64;
}

/* Whether any page of the range was touched like this. */
bool touches_have(const struct touches *touches, uint64_t base, uint64_t end, enum touch touch);

/* The faults in the range have made their pages. */
void touches_confirm(struct touches *touches, uint64_t base, uint64_t end);

void touches_forget(struct touches *touches, uint64_t base, uint64_t end);

#endif
