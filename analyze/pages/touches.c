#include "analyze/pages/touches.h"

/* The bits of a range's grains in one of the words that it reaches. */
static uint64_t grains_in(size_t word, uint64_t base, uint64_t end) {
    const uint64_t from = word == word_of(base) ? bit_in_word(base) : 1;
    const uint64_t to = word == word_of(end - 1) ? 2 * bit_in_word(end - 1) : 0;
    return to - from;
}

/* All the bits of each group that has one of these. */
static uint64_t whole_groups(uint64_t grains) {
    uint64_t groups = 0;
    for (uint64_t group = bit_in_word(GROUP_BYTES) - 1; grains && group;
         group <<= GROUP_BYTES / GRAIN_SIZE)
        groups |= grains & group ? group : 0;
    return groups;
}

bool touches_have(const struct touches *touches, uint64_t base, uint64_t end, enum touch touch) {
    for (size_t word = word_of(base); word <= word_of(end - 1); word++) {
        uint64_t touched = touch == TOUCH_FAULTED ? touches->faulted[word] : touches->made[word];
        if (touch == TOUCH_MADE_OR_BESIDE)
            touched |= whole_groups(touched) & ~touches->faulted[word];
        if (touched && touched & grains_in(word, base, end))
            return true;
    }
    return false;
}

void touches_confirm(struct touches *touches, uint64_t base, uint64_t end) {
    for (size_t word = word_of(base); word <= word_of(end - 1); word++)
        touches->made[word] |= touches->faulted[word] & grains_in(word, base, end);
}

/* A page without a history must not count as made with its group, so that is forgotten too. */
void touches_forget(struct touches *touches, uint64_t base, uint64_t end) {
    for (size_t word = word_of(base); word <= word_of(end - 1); word++) {
        touches->faulted[word] &= ~grains_in(word, base, end);
        if (touches->made[word])
            touches->made[word] &= ~whole_groups(grains_in(word, base, end));
    }
}
