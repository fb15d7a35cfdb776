/* A block can hold thousands of small allocations that move together time after time. Those in a
 * few pages then stand as one owner, and its figures are dealt out once, when it breaks up. */
#ifndef UM_ATTRIBUTE_CROWD_H
#define UM_ATTRIBUTE_CROWD_H

#include "analyze/attribute/instance.h"

/* A crowd is an aligned range of this size, or one page where that is larger. */
enum { CROWD_BYTES = 32 << 10, CROWD_BYTES_MAX = 64 << 10, CROWD_PARTS_MIN = 8 };

struct member {
    struct instance *root;
    uint64_t row;            /* from accounts_row; 0 where an earlier member has it */
    uint64_t fetching_steps; /* the count of its FACT_FETCHING_STEP */
    bool has_claimed;        /* its row, in the current migration */
};

struct crowd {
    struct instance whole; /* it covers the range, with its padding */
    uint64_t owned_bytes;
    uint64_t root_bytes; /* the sizes of its `roots` */
    uint32_t roots;
    uint32_t pieces; /* parts that are not of a root itself */
    bool is_read_mostly;
    bool first_shares_page, last_shares_page; /* with another allocation */
    size_t largest;
    size_t count;
    struct member *members; /* one for each part */
    struct part parts[];    /* without padding; each holds a reference */
};

static inline struct crowd *crowd_of(struct instance *whole) {
    return (struct crowd *)whole;
}

/* The part itself, or the largest of its crowd. */
static inline const struct part *largest_in(const struct part *part) {
    return part->owner->is_crowd ? &crowd_of(part->owner)->parts[crowd_of(part->owner)->largest]
                                 : part;
}

struct accounts;

/* From the parts of a migration that overlap the range, with one reference. NULL where they are
 * too few, or not alike. */
struct crowd *crowd_create(struct accounts *accounts, const struct part *parts, size_t count,
                           uint64_t base, uint64_t end, uint64_t time);

/* Deals out its figures, and frees it. */
void crowd_retire(struct accounts *accounts, struct crowd *crowd);

#endif
