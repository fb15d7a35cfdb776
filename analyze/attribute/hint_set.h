/* A set of positions in a ring of HINTS_KEPT hints. */
#ifndef UM_ATTRIBUTE_HINT_SET_H
#define UM_ATTRIBUTE_HINT_SET_H

#include "analyze/names/limits.h"

_Static_assert(HINTS_KEPT == 64 * 64, "one word says which of the others are in use");

/* Zeroed is empty. */
struct hint_set {
    uint64_t used; /* a bit for each word that is not 0 */
    uint64_t words[64];
};

static inline void hint_set_put(struct hint_set *set, uint64_t position, bool is_member) {
    const size_t word = position / 64 % 64;
    set->words[word] &= ~(UINT64_C(1) << position % 64);
    set->words[word] |= (uint64_t)is_member << position % 64;
    set->used &= ~(UINT64_C(1) << word);
    set->used |= (uint64_t)(set->words[word] != 0) << word;
}

enum { UNION_SETS_MAX = 40 };

struct hint_union {
    size_t count;
    uint64_t used;
    const struct hint_set *sets[UNION_SETS_MAX];
};

static inline void hint_union_add(struct hint_union *all, const struct hint_set *set) {
    if (set->used)
        all->sets[all->count++] = set;
    all->used |= set->used;
}

/* Steps `*end` down to the last position before it, from `first` on, that is in the union and in
 * `filter`. Returns false where there is none. */
static inline bool hint_union_previous(const struct hint_union *all, const struct hint_set *filter,
                                       uint64_t first, uint64_t *end) {
    const uint64_t used = all->used & filter->used;
    for (uint64_t stop = *end; used && stop > first;) {
        const uint64_t last_word = (stop - 1) / 64;
        const uint64_t turned = used << (63 - last_word % 64) | used >> 1 >> last_word % 64;
        const uint64_t skipped = (uint64_t)__builtin_clzll(turned);
        if (skipped > last_word - first / 64)
            break;
        const uint64_t word = last_word - skipped;
        uint64_t bits = 0;
        for (size_t i = 0; i < all->count; i++)
            bits |= all->sets[i]->words[word % 64];
        bits &= filter->words[word % 64] & UINT64_MAX >> (skipped ? 0 : 63 - (stop - 1) % 64);
        stop = word * 64;
        if (bits) {
            *end = stop + 63 - (uint64_t)__builtin_clzll(bits);
            return *end >= first;
        }
    }
    return false;
}

#endif
