/* Gives the profile the byte ranges of each row, up to a limit. */
#ifndef UM_OWNERS_RANGES_H
#define UM_OWNERS_RANGES_H

#include "analyze/names/catalog.h"
#include "analyze/pages/census.h"

/* The limit holds for each log, so that it makes no difference which logs share a profile. */
struct row_ranges {
    struct interner given; /* of struct range_key */
    struct map counts;     /* by row */
};

void row_ranges_finish(struct row_ranges *ranges);
void row_ranges_add(struct row_ranges *ranges, struct catalog *catalog, uint32_t row,
                    enum page_set set, const struct marked_ranges *pages);

/* No ranges would be right for all of the row's instances. */
void row_ranges_withhold(struct profile *profile, uint32_t row, enum page_set set);

#endif
