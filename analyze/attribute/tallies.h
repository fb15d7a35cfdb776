/* An instance's tallies by key. Most have a handful, for which a search beats a hash. */
#ifndef UM_ATTRIBUTE_TALLIES_H
#define UM_ATTRIBUTE_TALLIES_H

#include "analyze/base/map.h"
#include "analyze/base/memory.h"
#include "analyze/model/facts.h"

struct keyed_tally {
    uint64_t key;
    struct tally tally;
};

struct tallies {
    VECTOR(struct keyed_tally) all;
    struct map positions; /* key -> index + 1, once there are many or they are much used */
    uint32_t searches;
};

struct tally *tallies_search(struct tallies *tallies, uint64_t key);
void tallies_finish(struct tallies *tallies);

/* Adds a zeroed tally if there is none. It lasts until the next call. */
static inline struct tally *tallies_get(struct tallies *tallies, uint64_t key) {
    const uint64_t position = map_get(&tallies->positions, key).number;
    return position ? &tallies->all.items[position - 1].tally : tallies_search(tallies, key);
}

#endif
