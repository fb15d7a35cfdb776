/* Decides whether migration records went missing without a word from the tool that made them. */
#ifndef UM_ATTRIBUTE_LOSSES_H
#define UM_ATTRIBUTE_LOSSES_H

#include "analyze/names/catalog.h"
#include "analyze/owners/instance.h"
#include "analyze/pages/flows.h"

/* Zeroed is ready. */
struct losses {
    uint64_t migrations;
    uint64_t gaps;     /* the migrations that show that an earlier one is missing */
    uint64_t last_gap; /* which migration that was, as it may have several owners */
    bool is_resting;   /* as the window is, so records are not expected */
    bool has_advice;   /* the program has called cudaMemAdvise */
};

/* The page table found a gap before the current migration, in pages of this allocation. */
void losses_weigh_gap(struct losses *losses, const struct catalog *catalog,
                      const struct instance *root, enum gap gap);

bool losses_are_proven(const struct losses *losses);

#endif
