#include "analyze/attribute/pages.h"

#include "analyze/base/memory.h"

#include <stdlib.h>
#include <string.h>

/* History is kept in grains of the smallest page that CUDA supports, so that it is exact for any
 * page size: a larger page is several grains that always move together. */
enum {
    GRAIN_SIZE = 4 << 10,
    GRAINS = DRIVER_BLOCK_SIZE / GRAIN_SIZE,
    WORDS = GRAINS / 64,
    /* Real records lie within one block; this bounds the work that a damaged one can ask for. */
    TRACKED_RECORD_MAX = 32 * DRIVER_BLOCK_SIZE,
};

struct word {
    uint64_t on_gpu;
    uint64_t departed; /* left by fault */
    uint64_t evicted;
    uint64_t prefetched;
    uint64_t thrashed;
};

struct block {
    uint64_t number;
    struct word words[WORDS];
    uint32_t *trips; /* for each grain, once one has returned */
    uint32_t *hops;
    uint64_t prefetch_time;
    bool was_on_host;
    bool has_left_gpu;
    bool is_first_touched;
};

/* Grains of one migration, by what they did. */
struct counts {
    uint64_t all, returned, refetched, repeated, wasted, thrashed;
};

static struct block *find_block(const struct pages *pages, uint64_t number) {
    return pages->last && pages->last->number == number ? pages->last
                                                        : map_get(&pages->blocks, number).pointer;
}

static struct block *add_block(struct pages *pages, uint64_t number) {
    struct block *const block = allocate(1, sizeof *block);
    block->number = number;
    if (pages->last && pages->blocks.count == 0)
        map_put_pointer(&pages->blocks, pages->last->number, pages->last);
    if (pages->last)
        map_put_pointer(&pages->blocks, number, block);
    return block;
}

static inline struct block *block_at(struct pages *pages, uint64_t address) {
    struct block *const block = find_block(pages, address / DRIVER_BLOCK_SIZE);
    return pages->last = block ? block : add_block(pages, address / DRIVER_BLOCK_SIZE);
}

static inline uint64_t count_bits(uint64_t bits) {
    return bits ? (uint64_t)__builtin_popcountll(bits) : 0;
}

/* The grains from `grain` to `last` that lie in the word of `grain`. */
static inline uint64_t word_mask(uint64_t grain, uint64_t last) {
    const uint64_t from_first = UINT64_MAX << grain % 64;
    return last / 64 == grain / 64 ? from_first & UINT64_MAX >> (63 - last % 64) : from_first;
}

static uint32_t increment(uint32_t **counters, uint64_t grain, uint64_t bits, uint32_t most) {
    if (!*counters)
        *counters = allocate(GRAINS, sizeof **counters);
    uint32_t *const word = *counters + grain % GRAINS / 64 * 64;
    for (; bits; bits &= bits - 1) {
        const uint32_t count = ++word[__builtin_ctzll(bits)];
        most = MAX(most, count);
    }
    return most;
}

static void arrive(struct block *block, uint64_t grain, uint64_t mask, const struct move *move,
                   struct counts *counts, struct flows *flows) {
    struct word *const word = &block->words[grain % GRAINS / 64];
    counts->refetched += count_bits(word->evicted & mask);
    if (is_by_fault(move->cause)) {
        const uint64_t returned = word->departed & mask;
        counts->returned += count_bits(returned);
        counts->repeated += count_bits(word->on_gpu & mask);
        counts->thrashed += count_bits(word->thrashed & returned);
        if (returned && move->is_counted)
            flows->trips = increment(&block->trips, grain, returned, flows->trips);
    } else if (move->cause == UM_CAUSE_USER_PREFETCH) {
        for (size_t i = 0; move->kernels_ended >= block->prefetch_time && i < WORDS; i++)
            block->words[i].prefetched = 0;
        block->prefetch_time = move->time;
        word->prefetched |= mask;
    }
    word->on_gpu |= mask;
    word->departed &= ~mask;
    word->evicted &= ~mask;
    block->is_first_touched &= block->has_left_gpu;
    block->was_on_host = true;
}

static void leave(struct block *block, uint64_t grain, uint64_t mask, const struct move *move,
                  struct counts *counts) {
    struct word *const word = &block->words[grain % GRAINS / 64];
    if (move->kernels_ended < block->prefetch_time)
        counts->wasted += count_bits(word->prefetched & mask);
    if (is_by_fault(move->cause))
        counts->repeated += count_bits(word->departed & mask);
    word->departed = is_by_fault(move->cause) ? word->departed | mask : word->departed & ~mask;
    word->evicted = move->cause == UM_CAUSE_EVICTION ? word->evicted | mask : word->evicted & ~mask;
    word->on_gpu &= ~mask;
    word->prefetched &= ~mask;
    block->has_left_gpu = block->was_on_host = true;
}

static void hop(struct block *block, uint64_t grain, uint64_t mask, const struct move *move,
                struct counts *counts, struct flows *flows) {
    if (is_by_fault(move->cause) && move->is_counted) {
        flows->hops = increment(&block->hops, grain, mask, flows->hops);
        counts->thrashed += count_bits(block->words[grain % GRAINS / 64].thrashed & mask);
    }
    block->has_left_gpu = block->was_on_host = true;
}

static void classify(const struct counts *counts, uint64_t bytes, const struct move *move,
                     struct flows *flows) {
    if (counts->returned | counts->refetched | counts->repeated | counts->wasted |
        counts->thrashed) {
        flows_add(flows, FACT_RETURN, prorate(bytes, counts->returned, counts->all));
        flows_add(flows, FACT_REFETCH, prorate(bytes, counts->refetched, counts->all));
        flows_add(flows, FACT_REPEAT, prorate(bytes, counts->repeated, counts->all));
        flows_add(flows, FACT_WASTED_PREFETCH, prorate(bytes, counts->wasted, counts->all));
        flows_add(flows, FACT_THRASHED_RETURN, prorate(bytes, counts->thrashed, counts->all));
    }
    if (is_by_fault(move->cause)) {
        static const enum fact facts[] = {FACT_ARRIVAL, FACT_DEPARTURE, FACT_HOP};
        const uint64_t rest = counts->all - counts->returned - counts->refetched - counts->repeated;
        flows_add(flows, facts[move->direction], prorate(bytes, rest, counts->all));
    } else if (move->cause == UM_CAUSE_EVICTION) {
        flows_add(flows, FACT_EVICTION, bytes);
    } else if (move->cause == UM_CAUSE_USER_PREFETCH) {
        flows_add(flows,
                  move->direction == TO_HOST ? FACT_PREFETCHED_TO_HOST : FACT_PREFETCHED_TO_GPU,
                  bytes);
    }
}

/* The commonest record: pages reach the GPU by fault, in a block that nothing has yet left. */
static bool arrive_first(struct pages *pages, uint64_t first, uint64_t last) {
    struct block *const block = block_at(pages, first * GRAIN_SIZE);
    if (block->has_left_gpu || first / GRAINS != last / GRAINS)
        return false;
    struct word *const low = &block->words[first % GRAINS / 64];
    struct word *const high = &block->words[last % GRAINS / 64];
    const uint64_t low_mask = word_mask(first, last);
    const uint64_t high_mask = low == high ? 0 : UINT64_MAX >> (63 - last % 64);
    uint64_t present = (low->on_gpu & low_mask) | (high->on_gpu & high_mask);
    for (const struct word *word = low + 1; word < high; word++)
        present |= word->on_gpu;
    if (present)
        return false;
    low->on_gpu |= low_mask;
    high->on_gpu |= high_mask;
    for (struct word *word = low + 1; word < high; word++)
        word->on_gpu = UINT64_MAX;
    block->is_first_touched = false;
    block->was_on_host = true;
    return true;
}

static __attribute__((noinline)) void move_grains(struct pages *pages, uint64_t first,
                                                  uint64_t last, uint64_t bytes,
                                                  const struct move *move, struct flows *flows) {
    struct counts counts = {.all = last - first + 1};
    struct block *block = NULL;
    for (uint64_t grain = first; grain <= last; grain = (grain | 63) + 1) {
        if (!block || grain % GRAINS == 0)
            block = block_at(pages, grain * GRAIN_SIZE);
        const uint64_t mask = word_mask(grain, last);
        if (move->direction == TO_GPU)
            arrive(block, grain, mask, move, &counts, flows);
        else if (move->direction == TO_HOST)
            leave(block, grain, mask, move, &counts);
        else
            hop(block, grain, mask, move, &counts, flows);
    }
    classify(&counts, bytes, move, flows);
}

void pages_move(struct pages *pages, uint64_t address, uint64_t bytes, const struct move *move,
                struct flows *flows) {
    flows->present = flows->trips = flows->hops = 0;
    if (bytes == 0 || bytes > TRACKED_RECORD_MAX)
        return;
    const uint64_t first = address / GRAIN_SIZE;
    const uint64_t last = (address + bytes - 1) / GRAIN_SIZE;
    if (move->direction == TO_GPU && is_by_fault(move->cause) && arrive_first(pages, first, last))
        flows_add(flows, FACT_ARRIVAL, bytes);
    else
        move_grains(pages, first, last, bytes, move, flows);
}

void pages_touch_on_host(struct pages *pages, uint64_t address) {
    block_at(pages, address)->was_on_host = true;
}

void pages_flag_thrashing(struct pages *pages, uint64_t address, uint64_t bytes) {
    if (bytes == 0 || bytes > TRACKED_RECORD_MAX)
        return;
    const uint64_t last = (address + bytes - 1) / GRAIN_SIZE;
    for (uint64_t grain = address / GRAIN_SIZE; grain <= last; grain = (grain | 63) + 1)
        block_at(pages, grain * GRAIN_SIZE)->words[grain % GRAINS / 64].thrashed |=
            word_mask(grain, last);
}

bool pages_touch_on_gpu(struct pages *pages, uint64_t address) {
    struct block *const block = block_at(pages, address);
    block->is_first_touched |= !block->was_on_host;
    return !block->was_on_host;
}

uint32_t pages_trips_at(const struct pages *pages, uint64_t address) {
    const struct block *const block = find_block(pages, address / DRIVER_BLOCK_SIZE);
    return block && block->trips ? block->trips[address / GRAIN_SIZE % GRAINS] : 0;
}

static uint64_t first_touched_bytes(const struct block *block, uint64_t base, uint64_t end) {
    const uint64_t from = MAX(block->number * DRIVER_BLOCK_SIZE, base);
    const uint64_t to = MIN((block->number + 1) * DRIVER_BLOCK_SIZE, end);
    return block->is_first_touched && to > from ? to - from : 0;
}

uint64_t pages_first_touched_bytes(const struct pages *pages, uint64_t base, uint64_t end) {
    uint64_t bytes =
        pages->last && pages->blocks.count == 0 ? first_touched_bytes(pages->last, base, end) : 0;
    MAP_EACH (slot, &pages->blocks) {
        bytes += first_touched_bytes(slot->value.pointer, base, end);
    }
    return bytes;
}

static void block_destroy(void *pointer) {
    struct block *const block = pointer;
    free(block->trips);
    free(block->hops);
    free(block);
}

void pages_finish(struct pages *pages) {
    if (pages->last && pages->blocks.count == 0)
        block_destroy(pages->last);
    map_finish_with(&pages->blocks, block_destroy);
    pages->last = NULL;
}
