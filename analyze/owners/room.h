/* What takes a GPU's room when managed memory is evicted from it. */
#ifndef UM_OWNERS_ROOM_H
#define UM_OWNERS_ROOM_H

#include "analyze/owners/accounts.h"

/* One GPU's cudaMalloc memory. */
struct device_memory {
    struct map by_log_stack; /* bytes */
    uint64_t bytes;
    /* The site with the most, as of `is_ranked`. */
    uint32_t largest_context;
    uint64_t largest_bytes;
    bool is_ranked;
};

/* Zeroed, with `accounts` set, is empty. */
struct room {
    struct accounts *accounts;
    struct map devices; /* by ordinal */
};

void room_finish(struct room *room);
void room_apply_device_memory(struct room *room, const struct um_device_memory *record);

/* Notes on an evicted allocation how much cudaMalloc memory that GPU has, and from where. */
void room_note_device_memory(struct room *room, struct instance *evicted, uint32_t ordinal);

#endif
