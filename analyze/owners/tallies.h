/* An instance's tallies by key. Most have a handful, for which a search beats a hash. */
#ifndef UM_OWNERS_TALLIES_H
#define UM_OWNERS_TALLIES_H

#include "analyze/base/map.h"
#include "analyze/base/memory.h"
#include "analyze/model/traffic.h"

/* Traffic of a stretch that has not ended, whose waiting time is therefore not known yet. */
struct pending {
    uint64_t bytes;
    uint64_t busy_ns;
    uint64_t faults; /* in units of WHOLE_FAULT */
};

struct keyed_tally {
    uint64_t key;
    struct pending pending;
    struct tally tally;
};

struct tallies {
    VECTOR(struct keyed_tally) all;
    struct map positions; /* key -> index + 1, once there are many or they are much used */
    uint32_t searches;
    uint32_t slot; /* for the accounts */
};

struct keyed_tally *tallies_search(struct tallies *tallies, uint64_t key);
void tallies_destroy(struct tallies *tallies);

/* Each frees its argument. The packed form is a tenth of the size. */
uint8_t *tallies_pack(struct tallies *tallies);
struct tallies *tallies_unpack(uint8_t *packed);

/* Adds a zeroed tally if there is none. It lasts until the next call. */
static inline struct keyed_tally *tallies_get(struct tallies *tallies, uint64_t key) {
    const uint64_t position = map_get(&tallies->positions, key).number;
    return position ? &tallies->all.items[position - 1] : tallies_search(tallies, key);
}

#endif
