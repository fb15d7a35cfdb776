/* Who owns an address now: live allocations, the pieces inside them, and their near neighbours
 * in time. */
#ifndef UM_OWNERS_ALLOCATION_MAP_H
#define UM_OWNERS_ALLOCATION_MAP_H

#include "analyze/base/deque.h"
#include "analyze/owners/retirement.h"
#include "analyze/pages/blocks.h"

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
    uint64_t pinned_bytes, system_bytes; /* of the live allocations */
    uint64_t passed_host_bytes;          /* of those, the ones that kernels have been passed */
    uint64_t version;                    /* changes with every change of ownership */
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

void allocation_map_start_history(struct allocation_map *map, struct instance *root);

/* Call it before the page table sees an event of this owner. Returns the owner's root.
 *
 * An address's history is forgotten at the first use of its next allocation, since a freed one's
 * last records can trail its end. */
static inline struct instance *history_begin(struct allocation_map *map, struct instance *owner) {
    struct instance *const root = root_of(owner);
    if (!root->has_history)
        allocation_map_start_history(map, root);
    return root;
}

/* A root's part of the block at an address. An inferred range is still growing, so it counts as its
 * whole block. */
static inline struct address_range share_of_block(const struct instance *root, uint64_t address) {
    const uint64_t base = address - address % DRIVER_BLOCK_SIZE;
    const uint64_t end = range_end(base, DRIVER_BLOCK_SIZE);
    return root->kind == KIND_INFERRED
               ? (struct address_range){base, end}
               : (struct address_range){MAX(base, root->base), MIN(end, root->end)};
}

/* Keeps what an instance's pages have been through, for when it retires. */
void allocation_map_take_census(struct allocation_map *map, struct instance *instance);

#endif
