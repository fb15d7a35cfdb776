/* Pages that come back to a GPU with several owners on them. */
#ifndef UM_OWNERS_SHARING_H
#define UM_OWNERS_SHARING_H

#include "analyze/owners/accounts.h"

/* One part's first and last page returned `times` times, and had then made these round trips. A
 * page that did not return has 0. */
struct returns {
    uint32_t trips[2];
    uint64_t times;
};

/* What of a part lay on those pages with another allocation, and their most round trips. */
struct shared_pages {
    uint64_t bytes;
    uint32_t trips;
};

/* Tells the owner of parts[index] who its neighbours were. The parts are in order of address. */
struct shared_pages note_neighbours(struct accounts *accounts, const struct part *parts,
                                    size_t count, size_t index, struct returns returns);

#endif
