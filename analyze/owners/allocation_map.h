/* Who owns an address now: live allocations, the pieces inside them, and their near neighbours
 * in time. */
#ifndef UM_OWNERS_ALLOCATION_MAP_H
#define UM_OWNERS_ALLOCATION_MAP_H

#include "analyze/base/deque.h"
#include "analyze/owners/accounts.h"
#include "analyze/pages/page_table.h"

struct allocation_map {
    struct accounts *accounts;
    void *live;            /* a tsearch tree */
    struct deque upcoming; /* announced, and not yet allocated */
    struct deque departed; /* freed within the tolerance; no pieces */
    struct page_table pages;
    uint32_t last_number;
    uint64_t last_free; /* of managed memory; 0 before the first */
    uint64_t managed_bytes;
    uint64_t peak_managed_bytes;
    uint64_t version; /* changes with every change of ownership */
};

void allocation_map_init(struct allocation_map *map, struct accounts *accounts);

/* Retires everything. */
void allocation_map_finish(struct allocation_map *map);

/* Every allocate event comes here first, while it is still ahead, and later to _apply. */
void allocation_map_announce(struct allocation_map *map, const struct um_event *event);

/* Takes allocate, free, piece and name events. */
void allocation_map_apply(struct allocation_map *map, const struct um_event *event);

/* Any of the instances in a tree that overlap the range, or NULL. */
struct instance *instance_overlapping(void *const *tree, uint64_t base, uint64_t end);

/* A range's end, kept from wrapping around. */
static inline uint64_t range_end(uint64_t base, uint64_t bytes) {
    return base + MIN(bytes, UINT64_MAX - base);
}

#endif
