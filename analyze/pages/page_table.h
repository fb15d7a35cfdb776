/* Where each page of a process is and has been, which tells a first arrival from a return. */
#ifndef UM_PAGES_PAGE_TABLE_H
#define UM_PAGES_PAGE_TABLE_H

#include "analyze/base/map.h"
#include "analyze/model/facts.h"
#include "analyze/model/metrics.h"

enum { RECENT_BLOCKS = 4096, GPUS_COUNTED = 64 };

/* Real records lie within one block; this bounds the work that a damaged one can ask for. */
enum { TRACKED_RECORD_MAX = 32 * DRIVER_BLOCK_SIZE };

/* Host and GPU clocks differ by about 2 ms in real traces. */
static const uint64_t clock_tolerance_ns = 5000000;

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
    uint64_t first_work, last_work; /* when GPU operations began; 0 before the first */
    uint64_t last_unseen_reuse;     /* when any address may have become another array's */
};

/* Whether a migration shows that an earlier one of its pages was not recorded. */
enum gap {
    GAP_NONE,
    GAP_UNLESS_ADVISED, /* cudaMemAdvise could explain it too */
    GAP_CERTAIN,
};

/* What a migration was. bytes[fact] is set only where the fact's bit is in `present`. */
struct flows {
    uint32_t present;
    uint32_t trips; /* the most round trips of any page that returned */
    uint32_t hops;
    enum gap gap;
    uint64_t bytes[FLOW_COUNT];
};

static inline void flows_clear(struct flows *flows) {
    flows->present = flows->trips = flows->hops = 0;
    flows->gap = GAP_NONE;
}

static inline uint64_t flows_bytes(const struct flows *flows, enum fact fact) {
    return flows->present >> fact & 1 ? flows->bytes[fact] : 0;
}

static inline void flows_add(struct flows *flows, enum fact fact, uint64_t bytes) {
    if (bytes > 0) {
        flows->bytes[fact] = flows_bytes(flows, fact) + bytes;
        flows->present |= 1U << fact;
    }
}

struct move {
    enum direction direction;
    enum um_cause cause;
    uint32_t ordinal; /* of the GPU; between GPUs, of the destination */
    uint32_t peer;    /* between GPUs, for the source */
    uint64_t time;
    uint64_t kernels_ended; /* the latest end of a kernel begun so far on its GPU */
    bool is_counted;        /* in round trips and hops */
};

static inline bool is_by_fault(enum um_cause cause) {
    return cause == UM_CAUSE_FAULT || cause == UM_CAUSE_DRIVER_PREFETCH;
}

void page_table_finish(struct page_table *table);

/* Sets `flows` to what the move would be for these bytes, and changes no history. */
void pages_classify(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                    struct flows *flows);

/* Likewise, and records the move. */
void pages_move(struct page_table *table, uint64_t base, uint64_t end, const struct move *move,
                struct flows *flows);

/* The round trips of a page, if it returned now; 0 if it is not away. */
uint32_t pages_trips_on_return(struct page_table *table, uint64_t address);

void pages_touch_on_host(struct page_table *table, uint64_t address, uint64_t time);

static inline void pages_begin_work(struct page_table *table, uint64_t time) {
    table->first_work = table->first_work ? table->first_work : time;
    table->last_work = time;
}

/* Returns the bytes of the round trips that newly flagged pages have already made. */
uint64_t pages_flag_thrashing(struct page_table *table, uint64_t base, uint64_t end);

/* A GPU fault moved nothing in a range within one block. */
enum touch { TOUCH_OF_USED_PAGES, TOUCH_FIRST, TOUCH_AGAIN };
enum touch pages_touch_on_gpu(struct page_table *table, uint64_t base, uint64_t end,
                              uint32_t ordinal, uint64_t time);

/* Pages of such a range arrive from the host. Returns whether that disproves a TOUCH_FIRST. */
bool pages_disprove_touch(struct page_table *table, uint64_t base, uint64_t end);

/* Forgets the history of every page that the range touches. */
void pages_forget(struct page_table *table, uint64_t base, uint64_t end);

/* Frees the blocks of a range for which `is_needed` is false. */
void pages_release(struct page_table *table, uint64_t base, uint64_t end,
                   bool (*is_needed)(const void *context, uint64_t block_base),
                   const void *context);

/* occupancy.c */

/* How full a GPU is at an eviction, or at the return of what was evicted. Sizes are whole blocks.
 */
struct crowding {
    uint64_t room_bytes;    /* what it holds at an eviction */
    uint64_t evicted_bytes; /* what is then away */
    uint64_t moved_at;      /* when the block arrived, or was evicted; 0 if that was not seen */
    uint64_t excess_bytes;  /* at a block's return: what is away, and is going to come back */
};

/* Ask before the move is recorded. */
struct crowding pages_crowding(struct page_table *table, uint64_t address, const struct move *move);

/* The blocks that a freed allocation had to itself no longer take room, nor wait for it. */
void pages_vacate(struct page_table *table, uint64_t base, uint64_t end);

/* marks.c */

enum { MARKED_RANGES_MAX = 8 };

struct marked_range {
    uint64_t base, end;
    uint64_t marked_bytes;
    uint64_t weight; /* those bytes, times how often they moved */
};

/* In order of address. The closest are joined, so that these few hold every marked page. */
struct marked_ranges {
    struct marked_range items[MARKED_RANGES_MAX + 1];
    size_t count;
};

void pages_find_marks(const struct page_table *table, uint64_t base, uint64_t end,
                      struct marked_ranges found[MARK_COUNT]);

#endif
