/* What a migration is, given the history of its pages, and what it does to that history. */
#include "analyze/pages/block.h"

#include <string.h>

/* NULL where the GPU has never had a page of the block, unless `may_add`. */
static inline struct holder *holder_of(struct block *block, uint32_t ordinal, bool may_add) {
    for (struct holder *holder = block->has_holder ? &block->holder : NULL; holder;
         holder = holder->next) {
        if (holder->ordinal == ordinal)
            return holder;
    }
    if (!may_add)
        return NULL;
    struct holder *holder = &block->holder;
    if (block->has_holder) {
        holder = allocate(1, sizeof *holder);
        holder->next = block->holder.next;
        block->holder.next = holder;
    }
    block->has_holder = true;
    holder->ordinal = ordinal;
    return holder;
}

/* The bytes of a span that lie in some of its grains. */
static uint64_t bytes_in(const struct span *span, uint64_t grains) {
    grains &= span->mask;
    if (grains == 0 || grains == span->mask)
        return grains ? span->end - span->base : 0;
    const bool has_first = grains >> __builtin_ctzll(span->mask) & 1;
    const bool has_last = grains >> (63 - __builtin_clzll(span->mask)) & 1;
    return (uint64_t)__builtin_popcountll(grains) * GRAIN_SIZE -
           (has_first ? span->base % GRAIN_SIZE : 0) - (has_last ? -span->end % GRAIN_SIZE : 0);
}

/* What the highest of some grains' counts becomes with this move, or `most` if that is higher. */
static uint32_t next_count(const uint32_t *counts, size_t word, uint64_t grains, uint32_t most) {
    if (!counts)
        return MAX(most, grains != 0);
    for (; grains; grains &= grains - 1)
        most = MAX(most, counts[word * 64 + (size_t)__builtin_ctzll(grains)] + 1);
    return most;
}

static void increment(uint32_t **counts, size_t word, uint64_t grains) {
    if (grains && !*counts)
        *counts = allocate(GRAINS, sizeof **counts);
    for (; grains; grains &= grains - 1)
        (*counts)[word * 64 + (size_t)__builtin_ctzll(grains)]++;
}

static void classify_arrival(const struct past *past, const struct holder *holder,
                             const struct span *span, const struct move *move,
                             struct flows *flows) {
    const uint64_t evicted = past->evicted[span->word];
    flows_add(flows, FACT_REFETCH, bytes_in(span, evicted));
    if (move->cause == UM_CAUSE_USER_PREFETCH)
        flows_add(flows, FACT_REFETCH_BY_PREFETCH, bytes_in(span, evicted));
    if (!is_by_fault(move->cause))
        return;
    const uint64_t returned = past->departed[span->word] & span->mask;
    const uint64_t repeated = holder ? holder->held[span->word] & ~evicted : 0;
    flows_add(flows, FACT_RETURN, bytes_in(span, returned));
    flows_add(flows, FACT_THRASHED_RETURN, bytes_in(span, returned & past->thrashed[span->word]));
    flows_add(flows, FACT_REPEAT, bytes_in(span, repeated));
    flows_add(flows, FACT_ARRIVAL, bytes_in(span, ~(evicted | returned | repeated)));
    if (move->is_counted)
        flows->trips = next_count(past->trips, span->word, returned, flows->trips);
}

static void classify_departure(const struct past *past, const struct span *span,
                               const struct move *move, struct flows *flows) {
    if (move->kernels_ended < past->prefetch_time)
        flows_add(flows, FACT_WASTED_PREFETCH, bytes_in(span, past->prefetched[span->word]));
    if (!is_by_fault(move->cause))
        return;
    flows_add(flows, FACT_REPEAT, bytes_in(span, past->departed[span->word]));
    flows_add(flows, FACT_DEPARTURE, bytes_in(span, ~past->departed[span->word]));
}

static bool is_asked_for(enum um_cause cause) {
    return is_by_fault(cause) || cause == UM_CAUSE_USER_PREFETCH;
}

static void classify_hop(const struct past *past, const struct span *span, const struct move *move,
                         struct flows *flows) {
    if (!is_asked_for(move->cause))
        return;
    flows_add(flows, is_by_fault(move->cause) ? FACT_HOP : FACT_DRAG, span->end - span->base);
    if (is_by_fault(move->cause))
        flows_add(flows, FACT_THRASHED_RETURN, bytes_in(span, past->thrashed[span->word]));
    if (move->is_counted)
        flows->hops = next_count(past->hops, span->word, span->mask, flows->hops);
}

void pages_classify(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                    struct flows *flows) {
    static const struct past no_past;
    flows_clear(flows);
    if (end - base > TRACKED_RECORD_MAX)
        return;
    EACH_SPAN (span, base, end) {
        struct block *const block = block_at(table, span.base, false);
        const struct past *const past = block && block->past ? block->past : &no_past;
        if (move->direction == TO_GPU)
            classify_arrival(past, block ? holder_of(block, move->ordinal, false) : NULL, &span,
                             move, flows);
        else if (move->direction == TO_HOST)
            classify_departure(past, &span, move, flows);
        else
            classify_hop(past, &span, move, flows);
        const enum gap gap = block ? gap_before(table, block, &span, move) : GAP_NONE;
        flows->gap = MAX(flows->gap, gap);
    }
    if (move->cause == UM_CAUSE_EVICTION)
        flows_add(flows, FACT_EVICTION, end - base);
    else if (move->cause == UM_CAUSE_USER_PREFETCH)
        flows_add(flows,
                  move->direction == TO_HOST ? FACT_PREFETCHED_TO_HOST : FACT_PREFETCHED_TO_GPU,
                  end - base);
}

static void arrive(struct block *block, const struct span *span, const struct move *move) {
    struct past *const past = is_by_fault(move->cause) ? block->past : block_past(block);
    holder_of(block, move->ordinal, true)->held[span->word] |= span->mask;
    if (!past)
        return;
    if (is_by_fault(move->cause))
        past->ever[MARK_FAULTED_IN][span->word] |= span->mask;
    if (is_by_fault(move->cause) && move->is_counted) {
        increment(&past->trips, span->word, past->departed[span->word] & span->mask);
    } else if (move->cause == UM_CAUSE_USER_PREFETCH) {
        if (move->kernels_ended >= past->prefetch_time)
            memset(past->prefetched, 0, sizeof past->prefetched);
        past->prefetch_time = move->time;
        past->prefetched[span->word] |= span->mask;
    }
    past->departed[span->word] &= ~span->mask;
    past->evicted[span->word] &= ~span->mask;
}

static uint64_t assign(uint64_t bits, uint64_t mask, bool value) {
    return value ? bits | mask : bits & ~mask;
}

/* An eviction leaves other GPUs their copies. The host's use may not. */
static void depart(struct block *block, const struct span *span, const struct move *move) {
    const bool is_eviction = move->cause == UM_CAUSE_EVICTION;
    const size_t word = span->word;
    struct past *const past = block_past(block);
    block->is_wanted_by_host = false;
    for (struct holder *holder = &block->holder; holder; holder = holder->next) {
        if (!is_eviction || holder->ordinal == move->ordinal)
            holder->held[word] &= ~span->mask;
    }
    if (is_eviction || is_by_fault(move->cause))
        past->ever[is_eviction ? MARK_EVICTED : MARK_READ_BACK][word] |= span->mask;
    if (move->kernels_ended < past->prefetch_time)
        past->ever[MARK_WASTED][word] |= past->prefetched[word] & span->mask;
    past->departed[word] = assign(past->departed[word], span->mask, is_by_fault(move->cause));
    past->evicted[word] = assign(past->evicted[word], span->mask, is_eviction);
    past->prefetched[word] &= ~span->mask;
}

static void hop(struct block *block, const struct span *span, const struct move *move) {
    struct past *const past = block_past(block);
    holder_of(block, move->peer, true)->held[span->word] &= ~span->mask;
    holder_of(block, move->ordinal, true)->held[span->word] |= span->mask;
    if (is_asked_for(move->cause) && move->is_counted)
        increment(&past->hops, span->word, span->mask);
}

static bool is_held(const struct block *block) {
    uint64_t held[WORDS] = {0};
    add_held(block, held);
    return has_any(held, 0, DRIVER_BLOCK_SIZE);
}

static void update_place(struct page_table *table, struct block *block, const struct move *move) {
    if (move->cause == UM_CAUSE_EVICTION)
        block->moved_at = move->time;
    if (move->direction != TO_HOST)
        block_arrive(table, block, move->ordinal, move->time);
    else if (move->cause == UM_CAUSE_EVICTION)
        block_set_place(table, block, BLOCK_EVICTED, move->ordinal);
    else if (!is_held(block))
        block_set_place(table, block, BLOCK_ELSEWHERE, 0);
}

static __attribute__((noinline)) void move_any(struct page_table *table, uint64_t base,
                                               uint64_t end, const struct move *move,
                                               struct flows *flows) {
    pages_classify(table, base, end, move, flows);
    if (end - base > TRACKED_RECORD_MAX)
        return;
    EACH_SPAN (span, base, end) {
        struct block *const block = block_at(table, span.base, true);
        block->used[span.word] |= span.mask;
        if (block->touches)
            block_move_touches(block, span.base, span.end, move);
        if (move->direction == TO_GPU)
            arrive(block, &span, move);
        else if (move->direction == TO_HOST)
            depart(block, &span, move);
        else
            hop(block, &span, move);
        if (span.end == end || span.end % DRIVER_BLOCK_SIZE == 0)
            update_place(table, block, move);
    }
}

/* The commonest record: pages reach a GPU by fault, in a block that nothing has yet left. */
static inline bool arrive_first(struct page_table *table, uint64_t base, uint64_t end,
                                const struct move *move) {
    if (base / DRIVER_BLOCK_SIZE != (end - 1) / DRIVER_BLOCK_SIZE)
        return false;
    struct block *const block = block_at(table, base, true);
    uint64_t *const held = holder_of(block, move->ordinal, true)->held;
    if (block->past || has_any(held, base, end))
        return false;
    set_all(held, base, end);
    set_all(block->used, base, end);
    if (block->touches)
        block_move_touches(block, base, end, move);
    block_arrive(table, block, move->ordinal, move->time);
    return true;
}

void pages_move(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                struct flows *flows) {
    if (move->direction == TO_GPU && is_by_fault(move->cause) && base < end &&
        arrive_first(table, base, end, move)) {
        flows_clear(flows);
        flows_add(flows, FACT_ARRIVAL, end - base);
    } else {
        move_any(table, base, end, move, flows);
    }
}
