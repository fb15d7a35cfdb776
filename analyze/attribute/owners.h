/* Splits the bytes of a record among their owners. */
#ifndef UM_ATTRIBUTE_OWNERS_H
#define UM_ATTRIBUTE_OWNERS_H

#include "analyze/attribute/allocation_map.h"

struct part {
    struct instance *owner;
    uint64_t address;
    uint64_t bytes;
};

struct owners {
    struct allocation_map *map;
    struct instance *nobody;
    bool is_inferring;   /* the input has no allocation records */
    struct map inferred; /* by driver block; joined into ranges at the end */
    VECTOR(struct part) parts;
    struct instance *last; /* owns all of its range while the map has last_version */
    uint64_t last_version;
};

void owners_init(struct owners *owners, struct allocation_map *map, bool is_inferring);
void owners_finish(struct owners *owners);

/* Fills owners->parts, in address order, with at least one part. An owner can have several. */
void owners_split(struct owners *owners, uint64_t address, uint64_t bytes, uint64_t time);

/* Likewise, but only with what is live now and was recorded. There may be no parts. */
void owners_split_live(struct owners *owners, uint64_t address, uint64_t bytes);

/* The owner of most of a range. A piece wins over its pool, and anyone over nobody. */
struct instance *owners_main(struct owners *owners, uint64_t address, uint64_t bytes,
                             uint64_t time);

#endif
