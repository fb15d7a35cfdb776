/* The page table: where each page of a process is, and what it has been through.
 *
 * The table is a map of the driver's 2 MiB blocks. A block is a list of runs of pages that have the
 * same state, so a block that always moves whole has one run and takes about a hundred bytes. To
 * change some pages, cut the runs at their edges, change those runs, and join equal neighbours. */
#ifndef UM_PAGES_BLOCKS_H
#define UM_PAGES_BLOCKS_H

#include "analyze/base/map.h"
#include "analyze/base/memory.h"
#include "analyze/pages/touches.h"

enum { GRAINS = DRIVER_BLOCK_SIZE / GRAIN_SIZE, RECENT_BLOCKS = 4096 };

/* Host and GPU clocks differ by about 2 ms in real traces. */
static const uint64_t clock_tolerance_ns = 5000000;

enum page_mark {
    /* How it came to be where it is. */
    PAGE_DEPARTED = 1 << 0, /* a fault took it to the host */
    PAGE_EVICTED = 1 << 1,
    PAGE_STAGED = 1 << 2,      /* it is on the host only on its way between two GPUs */
    PAGE_PREFETCHED = 1 << 3,  /* to a GPU, by the block's last prefetch */
    PAGE_PULLED_BACK = 1 << 4, /* from there, before any kernel ran */
    PAGE_INVALIDATED = 1 << 5, /* a write under ReadMostly may have discarded a GPU's copy */

    /* What has ever happened to it. */
    PAGE_HAS_MOVED = 1 << 6,
    PAGE_WAS_FIRST_TOUCHED = 1 << 7,
    PAGE_HAS_ARRIVED = 1 << 8, /* on demand, and not as a return */
    PAGE_WAS_FETCHED = 1 << 9, /* on demand, as a return too */
    PAGE_WAS_READ_BACK = 1 << 10,
    PAGE_WAS_EVICTED = 1 << 11,
    PAGE_WAS_WASTED = 1 << 12,
    PAGE_WAS_COPIED_AGAIN = 1 << 13,
    PAGE_WAS_FLAGGED = 1 << 14, /* as thrashing */
    PAGE_WAS_STAGED = 1 << 15,

    PAGE_UNPLACED = 1 << 16,     /* it may have moved unseen since its last move */
    PAGE_MAPPED = 1 << 17,       /* some processor has mapped it remotely since then */
    PAGE_WAS_DEMANDED = 1 << 18, /* its last move between GPUs was for a fault on this very page */
};

/* The grains from the end of the run before it up to `end`. */
struct page_run {
    uint32_t holders; /* a bit for each GPU that has them */
    uint32_t trips, hops;
    uint32_t marks;
    uint32_t end;
};

enum block_place { BLOCK_ELSEWHERE, BLOCK_RESIDENT, BLOCK_EVICTED };

struct block {
    uint64_t number;
    struct page_run *runs; /* `only`, or an array */
    uint16_t count, capacity, last_used;
    uint8_t gpu;
    uint8_t place : 2;          /* enum block_place, as counted for `gpu` */
    bool is_thrashing : 1;      /* the driver has flagged one of its pages */
    bool is_wanted_by_host : 1; /* it has faulted on a GPU's page, and nothing has left since */
    bool has_fresh_touch : 1;   /* a host fault that is not yet known to have made its page */
    uint64_t moved_at;          /* its last arrival or eviction */
    uint64_t prefetched_at;
    uint64_t first_host_touch, last_host_touch;
    struct touches *touches;                   /* NULL while none matters */
    uint32_t refetched_before, evicted_before; /* its GPU's counts when it was evicted */
    struct page_run only;
};

/* Counts of one GPU's blocks. */
struct occupancy {
    uint64_t resident;
    uint64_t evicted;   /* and not back yet */
    uint64_t refetched; /* so far */
};

/* Zeroed is empty. Ranges run from `base` up to, but not including, `end`. */
struct page_table {
    struct map blocks;
    struct block *recent[RECENT_BLOCKS];
    struct occupancy gpus[GPUS_COUNTED];
    uint64_t most_resident;         /* on any of them, so far */
    uint64_t first_work, last_work; /* when GPU operations began; 0 before the first */
    uint64_t last_unseen_reuse;     /* when any address may have become another array's */
};

void page_table_finish(struct page_table *table);

/* `may_add`: makes the block if it is absent. Otherwise the result is then NULL. */
struct block *block_search(struct page_table *table, uint64_t number, bool may_add);

static inline struct block *block_at(struct page_table *table, uint64_t address, bool may_add) {
    const uint64_t number = address / DRIVER_BLOCK_SIZE;
    struct block *const recent = table->recent[number % RECENT_BLOCKS];
    return recent && recent->number == number ? recent : block_search(table, number, may_add);
}

/* A range's end, kept from wrapping around. */
static inline uint64_t range_end(uint64_t base, uint64_t bytes) {
    return base + MIN(bytes, UINT64_MAX - base);
}

/* Where a range leaves the block that it starts in. */
static inline uint64_t end_in_block(uint64_t base, uint64_t end) {
    return base + MIN(end - base, DRIVER_BLOCK_SIZE - base % DRIVER_BLOCK_SIZE);
}

/* Some neighbouring runs of a block. */
struct page_runs {
    struct page_run *first, *end;
};

static inline uint32_t grain_of(uint64_t address) {
    return address / GRAIN_SIZE % GRAINS;
}

/* Most events follow on from the last one in their block, so the search starts at its run. */
static inline struct page_run *run_at(struct block *block, uint64_t address) {
    const uint32_t grain = grain_of(address);
    struct page_run *run = block->runs + MIN(block->last_used, block->count - 1);
    while (run->end <= grain)
        run++;
    while (run > block->runs && run[-1].end > grain)
        run--;
    block->last_used = (uint16_t)(run - block->runs);
    return run;
}

/* Whether a range that starts in the run also ends in it. */
static inline bool run_holds(const struct page_run *run, uint64_t end) {
    return grain_of(end - 1) < run->end;
}

static inline bool are_runs_alike(const struct page_run *a, const struct page_run *b) {
    return a->marks == b->marks && a->holders == b->holders && a->trips == b->trips &&
           a->hops == b->hops;
}

/* These take a range that is not empty and lies within the block. The first gives the runs that it
 * touches. The second first cuts them at its edges, to be changed and then given to block_join. */
static inline struct page_runs block_runs(struct block *block, uint64_t base, uint64_t end) {
    struct page_run *const first = run_at(block, base);
    struct page_run *last = first;
    while (!run_holds(last, end))
        last++;
    return (struct page_runs){first, last + 1};
}
struct page_runs block_cut(struct block *block, uint64_t base, uint64_t end);
void block_join(struct block *block, struct page_runs changed);

/* Gives the run's grains from `from` up to changed->end a new state. */
void block_replace_anywhere(struct block *block, struct page_run *run, uint32_t from,
                            const struct page_run *changed);

/* Cuts, changes and joins at once, for a range within one run. */
static inline void block_replace(struct block *block, struct page_run *run, uint64_t base,
                                 uint64_t end, struct page_run changed) {
    const uint32_t from = grain_of(base), to = grain_of(end - 1) + 1;
    /* A sweep only moves the border between what it has passed and what is still ahead. */
    if (run > block->runs && run[-1].end == from && to < run->end &&
        are_runs_alike(run - 1, &changed))
        run[-1].end = to;
    else if (!are_runs_alike(run, &changed))
        block_replace_anywhere(
            block, run, from,
            &(struct page_run){changed.holders, changed.trips, changed.hops, changed.marks, to});
}

static inline struct page_runs all_runs(const struct block *block) {
    return (struct page_runs){block->runs, block->runs + block->count};
}

struct address_range {
    uint64_t base, end;
};

/* The part of a range that lies in one of the runs that it touches. */
static inline struct address_range run_range(const struct block *block, const struct page_run *run,
                                             uint64_t base, uint64_t end) {
    const uint64_t start = block->number * DRIVER_BLOCK_SIZE;
    const uint64_t from = start + (run > block->runs ? run[-1].end : 0U) * (uint64_t)GRAIN_SIZE;
    return (struct address_range){MAX(base, from),
                                  start + MIN(end - start, run->end * (uint64_t)GRAIN_SIZE)};
}

/* Whether the pages keep going between GPUs. The driver may pin them after a few such moves. */
static inline bool is_hopping(const struct page_run *run) {
    return run->hops >= 2 * TRIPS_MIN || (run->marks & PAGE_WAS_FLAGGED && run->hops > run->trips);
}

/* Between the host and a GPU. The driver flags only the pages that were faulted on, but it detects
 * thrashing by the block. */
static inline bool is_thrashing(const struct block *block, const struct page_run *run) {
    return block->is_thrashing &&
           (run->trips >= TRIPS_MIN || (run->marks & PAGE_WAS_FLAGGED && !is_hopping(run)));
}

/* Whether the pages have moved, or the host has faulted on one. The range lies within the run. */
static inline bool is_run_used(const struct block *block, const struct page_run *run,
                               struct address_range range) {
    return run->marks & PAGE_HAS_MOVED ||
           (block->touches && touches_have(block->touches, range.base, range.end, TOUCH_FAULTED));
}

/* The marks that any page of a range within the block has. */
uint32_t block_marks(struct block *block, uint64_t base, uint64_t end);
void block_change_marks(struct block *block, uint64_t base, uint64_t end, uint32_t cleared,
                        uint32_t set);

void block_set_place(struct page_table *table, struct block *block, enum block_place place,
                     uint32_t gpu);

/* The blocks of a range that exist, in order. The caller frees the items. */
struct blocks {
    VECTOR(struct block *) all;
};
struct blocks blocks_in(const struct page_table *table, uint64_t base, uint64_t end);

static inline struct address_range block_range(const struct block *block, uint64_t base,
                                               uint64_t end) {
    const uint64_t from = MAX(base, block->number * DRIVER_BLOCK_SIZE);
    return (struct address_range){from, end_in_block(from, end)};
}

/* Forgets the history of every page that the range touches. */
void pages_forget(struct page_table *table, uint64_t base, uint64_t end);

/* Frees the blocks of a range for which `is_needed` is false. */
void pages_release(struct page_table *table, uint64_t base, uint64_t end,
                   bool (*is_needed)(const void *context, uint64_t block_base),
                   const void *context);

/* The blocks that a freed allocation had to itself no longer take room, nor wait for it. */
void pages_vacate(struct page_table *table, uint64_t base, uint64_t end);

#endif
