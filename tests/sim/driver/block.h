/* The managed address space, and the state of its 2 MiB blocks. Callers hold the model's lock. */
#ifndef UM_SIM_BLOCK_H
#define UM_SIM_BLOCK_H

#include "tests/sim/driver/clock.h"
#include "tests/sim/driver/settings.h"

#include <cuda.h>

#define SIM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SIM_POINTER(address) ((void *)(uintptr_t)(address))

enum { SIM_BLOCK_BYTES = 2 << 20, SIM_BLOCKS = 1024, SIM_MAX_PAGES = SIM_BLOCK_BYTES / 4096 };

enum { SIM_LINK_BYTES_PER_NS = 12 };

/* The driver's prefetcher thinks in big pages, and fills a region that is denser than this. */
enum { SIM_BIG_PAGE_BYTES = 64 << 10, SIM_DENSITY_PERCENT = 51 };

/* Processor 0 is the CPU and processor n + 1 is GPU n. */
enum { SIM_CPU = 0, SIM_NOWHERE = -1 };
#define SIM_BIT(processor) ((uint8_t)(1u << (processor)))

struct sim_allocation {
    uintptr_t address;
    size_t bytes;
    uint64_t number;
    CUcontext context;
    struct sim_allocation *next; /* in a shared block, by address */
};

/* Each uint8_t up to map_cause is a set of processors. */
struct sim_page {
    uint8_t resident, mapped, newly_mapped, readable, writable, preferred, accessed_by;
    uint8_t counted; /* the GPUs whose access counters have seen it where it is now */
    uint8_t unaware; /* a GPU on which the CPU created it, until that GPU's first fault */
    uint8_t map_cause;
    uint8_t planned_cause; /* why the next sim_block_move moves it; 0 if it stays */
    uint8_t quick_moves, throttles;
    bool is_read_mostly, is_thrashing;
    uint64_t last_move;
};

struct sim_block {
    uintptr_t address;
    size_t page_count;
    struct sim_allocation *allocations; /* NULL in a free block */
    uint8_t holders;                    /* the processors that have any of its pages */
    uint64_t arrival[SIM_MAX_DEVICES + 1];
    struct sim_page *pages;
};

void sim_lock_model(void);
void sim_unlock_model(void);

void sim_arena_init(void);
struct sim_block *sim_blocks(void);

/* The block in use at a host address, or NULL. */
struct sim_block *sim_block_at(uintptr_t address);

/* Where a processor sees a host address; other addresses are returned as they are. No lock. */
uintptr_t sim_view_of(uintptr_t address, int processor);

/* The processor in whose view an address lies, or SIM_NOWHERE. No lock. */
int sim_viewer_of(uintptr_t address, uintptr_t *host_address);

void sim_block_init(struct sim_block *block, size_t bytes);
void sim_block_finish(struct sim_block *block);

bool sim_can_reach(int processor, int memory);
int sim_first_of(uint8_t processors);

/* Maps a page remotely, unless it is read-mostly or prefers that processor: those must fault. */
void sim_page_map(struct sim_page *page, int processor, uint8_t cause);

/* The GPUs that map a page, and whose access counters may fetch it. */
uint8_t sim_counters_of(const struct sim_page *page);

/* What device memory and other ranks leave for managed memory. */
uint64_t sim_room_on(int device);

/* Evicts the oldest blocks of a GPU, given as a processor, until `wanted` more would fit. */
void sim_make_room(int gpu, uint64_t wanted, struct sim_actor *actor);

/* Brings the planned pages to a processor, evicting another block if need be. Read-mostly pages
 * are copied, except `written`, which may be NULL. */
void sim_block_move(struct sim_block *block, int destination, const struct sim_page *written,
                    struct sim_actor *actor);

/* Makes accessed-by mappings, reports new mappings and brings page protection up to date. */
void sim_block_settle(struct sim_block *block, struct sim_actor *actor);

#endif
