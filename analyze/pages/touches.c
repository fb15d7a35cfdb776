#include "analyze/pages/touches.h"

/* The bits of a range's grains in one of the groups that it reaches. */
static uint16_t grains_in(uint32_t group, uint64_t base, uint64_t end) {
    const uint32_t from = group == group_of(base) ? bit_in_group(base) : 1;
    const uint32_t to = group == group_of(end - 1) ? 2U * bit_in_group(end - 1) : 0;
    return (uint16_t)(to - from);
}

bool touches_have(const struct touches *touches, uint64_t base, uint64_t end, enum touch touch) {
    if (!touches || (touch != TOUCH_FAULTED && !touches->made_groups))
        return false;
    for (uint32_t group = group_of(base); group <= group_of(end - 1); group++) {
        const bool has_beside = touch == TOUCH_MADE_OR_BESIDE && touches->made_groups >> group & 1;
        const uint32_t touched = touch == TOUCH_FAULTED ? touches->faulted[group]
                                 : has_beside ? touches->made[group] | ~touches->faulted[group]
                                              : touches->made[group];
        if (touched & grains_in(group, base, end))
            return true;
    }
    return false;
}

void touches_confirm(struct touches *touches, uint64_t base, uint64_t end) {
    for (uint32_t group = group_of(base); group <= group_of(end - 1); group++) {
        const uint16_t made = touches->faulted[group] & grains_in(group, base, end);
        touches->made[group] |= made;
        touches->made_groups |= (uint32_t)(made != 0) << group;
    }
}

void touches_forget(struct touches *touches, uint64_t base, uint64_t end) {
    for (uint32_t group = group_of(base); group <= group_of(end - 1); group++) {
        touches->faulted[group] &= ~grains_in(group, base, end);
        touches->made[group] &= ~grains_in(group, base, end);
        touches->made_groups &= ~(1U << group);
    }
}
