/* Which parts of an allocation did what. They are read off the page table when it is freed, since
 * its addresses may be used again before its row is known. */
#ifndef UM_OWNERS_EXTENTS_H
#define UM_OWNERS_EXTENTS_H

#include "analyze/model/profile.h"
#include "analyze/owners/instance.h"
#include "analyze/pages/page_table.h"

/* Zeroed, with the interner's key size set, is empty. */
struct extents {
    struct interner given; /* the range_keys that this log has added to the profile */
    struct map partial;    /* by instance number: the ranges of the marks that do not cover it */
    struct map row_sizes;  /* by allocation: how many ranges this log has given it */
};

void extents_finish(struct extents *extents);

/* Sets the root's whole_marks, and keeps the ranges of the other marks. */
void extents_capture(struct extents *extents, const struct page_table *pages,
                     struct instance *root);

/* Gives those ranges to the root's row. Returns the marks for which that row already has too many.
 */
uint8_t extents_retire(struct extents *extents, struct profile *profile,
                       const struct instance *root, uint32_t allocation);

#endif
