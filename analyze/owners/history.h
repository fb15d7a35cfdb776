/* Ties the page table to the lifetimes of allocations. An address's history is forgotten at the
 * first use of its next allocation, since a freed one's last records can trail its end. */
#ifndef UM_OWNERS_HISTORY_H
#define UM_OWNERS_HISTORY_H

#include "analyze/owners/allocation_map.h"

void history_start(struct allocation_map *map, struct instance *root);

/* Call it before the page table sees an event of this owner. Returns the owner's root. */
static inline struct instance *history_begin(struct allocation_map *map, struct instance *owner) {
    struct instance *const root = root_of(owner);
    if (!root->has_history)
        history_start(map, root);
    return root;
}

/* Frees what was kept only for a root that is no longer live. */
void history_end(struct allocation_map *map, struct instance *root);

/* The program has declared a range's contents void. */
void history_discard(struct allocation_map *map, uint64_t base, uint64_t end);

/* A GPU fault moved nothing. Returns whether it may have been a first touch. */
bool history_touch_on_gpu(struct allocation_map *map, struct instance *owner, uint64_t address,
                          uint32_t ordinal, uint64_t time);

/* Pages arrive from the host, so a fault that moved nothing there was no first touch. */
void history_disprove_touch(struct allocation_map *map, struct instance *root, uint64_t address);

#endif
