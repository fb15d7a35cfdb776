#include "analyze/pages/advised.h"

#include "analyze/names/limits.h"

static uint64_t gap_between(const struct advised_range *a, const struct advised_range *b) {
    const uint64_t later_base = MAX(a->base, b->base), earlier_end = MIN(a->end, b->end);
    return later_base - MIN(later_base, earlier_end);
}

bool advised_add(struct advised *advised, struct advised_range range) {
    advised->last_calls[__builtin_ctzll(range.kind)] = range.call;
    const bool is_full = advised->ranges.count >= ADVISED_RANGES_MAX;
    struct advised_range *nearest = NULL;
    for (size_t i = 0; i < advised->ranges.count; i++) {
        struct advised_range *const other = &advised->ranges.items[i];
        if (other->kind == range.kind && (is_full || other->call.number == range.call.number) &&
            (!nearest || gap_between(other, &range) < gap_between(nearest, &range)))
            nearest = other;
    }
    const bool is_apart = !nearest || gap_between(nearest, &range) > 0;
    if (!nearest || (is_apart && !is_full)) {
        VECTOR_PUSH(&advised->ranges, range);
        return true;
    }
    nearest->base = MIN(nearest->base, range.base);
    nearest->end = MAX(nearest->end, range.end);
    return !is_apart;
}

static bool overlaps(const struct advised_range *range, uint64_t base, uint64_t end) {
    return range->base < end && base < range->end;
}

void advised_remove(struct advised *advised, pattern kinds, uint64_t base, uint64_t end) {
    for (size_t i = advised->ranges.count; i-- > 0;) {
        const struct advised_range old = advised->ranges.items[i];
        if (!(old.kind & kinds) || !overlaps(&old, base, end))
            continue;
        advised->ranges.items[i] = advised->ranges.items[--advised->ranges.count];
        if (old.base < base)
            VECTOR_PUSH(&advised->ranges,
                        (struct advised_range){old.base, base, old.kind, old.call});
        if (end < old.end && advised->ranges.count < 2 * (size_t)ADVISED_RANGES_MAX)
            VECTOR_PUSH(&advised->ranges, (struct advised_range){end, old.end, old.kind, old.call});
    }
}

pattern advised_kinds(const struct advised *advised, uint64_t base, uint64_t end) {
    pattern kinds = 0;
    for (size_t i = 0; i < advised->ranges.count; i++)
        kinds |= overlaps(&advised->ranges.items[i], base, end) ? advised->ranges.items[i].kind : 0;
    return kinds;
}

uint64_t advised_bytes(const struct advised *advised, pattern kinds) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < advised->ranges.count; i++)
        bytes += advised->ranges.items[i].kind & kinds
                     ? advised->ranges.items[i].end - advised->ranges.items[i].base
                     : 0;
    return bytes;
}

struct context_id advised_call(const struct advised *advised, pattern kind, uint64_t base,
                               uint64_t end) {
    for (size_t i = advised->ranges.count; i-- > 0;) {
        const struct advised_range *const range = &advised->ranges.items[i];
        if (range->kind == kind && overlaps(range, base, end))
            return range->call;
    }
    return advised->last_calls[__builtin_ctzll(kind)];
}
