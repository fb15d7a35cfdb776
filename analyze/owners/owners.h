/* Splits the bytes of a record among their owners. */
#ifndef UM_OWNERS_OWNERS_H
#define UM_OWNERS_OWNERS_H

#include "analyze/owners/allocation_map.h"

enum { RECENT_OWNERS = 4096 };

/* It owns all of its range for as long as the map has this version. */
struct recent_owner {
    struct instance *instance;
    uint64_t base, end;
    uint64_t version;
};

struct owners {
    struct allocation_map *map;
    struct instance *nobody;
    bool is_inferring;   /* the input has no allocation records */
    struct map inferred; /* by driver block; joined into ranges at the end */
    VECTOR(struct part) parts;
    struct recent_owner recent[RECENT_OWNERS]; /* by driver block */
};

void owners_init(struct owners *owners, struct allocation_map *map, bool is_inferring);
void owners_finish(struct owners *owners);

void owners_split_anew(struct owners *owners, uint64_t address, uint64_t bytes, uint64_t time);
struct instance *owners_main_part(const struct owners *owners);

/* Whether the last split found more than one allocation, not counting pieces. */
bool owners_have_several_roots(const struct owners *owners);

static inline struct recent_owner *owners_recent_at(struct owners *owners, uint64_t address) {
    return &owners->recent[address / DRIVER_BLOCK_SIZE % RECENT_OWNERS];
}

/* Fills owners->parts, if the range lies in the owner that its block had last. */
static inline bool owners_split_as_before(struct owners *owners, uint64_t address, uint64_t bytes) {
    const struct recent_owner *const recent = owners_recent_at(owners, address);
    if (recent->version != owners->map->version || address < recent->base ||
        address >= recent->end || bytes - 1 >= recent->end - address)
        return false;
    owners->parts.items[0] = (struct part){recent->instance, address, bytes};
    owners->parts.count = 1;
    return true;
}

/* Fills owners->parts, in address order, with at least one part. An owner can have several. */
static inline void owners_split(struct owners *owners, uint64_t address, uint64_t bytes,
                                uint64_t time) {
    if (!owners_split_as_before(owners, address, bytes))
        owners_split_anew(owners, address, bytes, time);
}

/* Likewise, but only with what is live now and was recorded. There may be no parts. */
void owners_split_live(struct owners *owners, uint64_t address, uint64_t bytes);

/* The owner of most of a range. A piece wins over its pool, and anyone over nobody. */
static inline struct instance *owners_main(struct owners *owners, uint64_t address, uint64_t bytes,
                                           uint64_t time) {
    owners_split(owners, address, bytes, time);
    return owners->parts.count == 1 ? owners->parts.items[0].owner : owners_main_part(owners);
}

#endif
