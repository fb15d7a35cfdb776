/* Memory that never moves: device and pinned memory. Both are the host's heap, so never fault. */
#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/model.h"

#include <search.h>
#include <stdlib.h>

struct fixed_block {
    uintptr_t address;
    size_t bytes;
    int processor;
    CUcontext context;
    struct fixed_block *next_doomed;
    bool is_registered; /* the program owns the memory */
};

static void *live;
static uint64_t taken[SIM_MAX_DEVICES + 1];

/* Blocks that overlap are equal, so any address inside one finds it. */
static int compare_ranges(const void *left, const void *right) {
    const struct fixed_block *const a = left, *const b = right;
    return (a->address >= b->address + b->bytes) - (b->address >= a->address + a->bytes);
}

/* Two blocks are always left, as one access can straddle them. */
uint64_t sim_room_on(int device) {
    const uint64_t room =
        SIM_MIN(sim_settings()->usable_gpu_bytes, sim_settings()->gpu_bytes - taken[device + 1]);
    return room > 2 * (uint64_t)SIM_BLOCK_BYTES ? room : 2 * (uint64_t)SIM_BLOCK_BYTES;
}

uintptr_t sim_fixed_allocate(size_t bytes, int processor, CUcontext context) {
    sim_lock_model();
    const bool fits = processor == SIM_CPU || bytes <= sim_settings()->gpu_bytes - taken[processor];
    const uintptr_t address = fits && bytes > 0 ? (uintptr_t)malloc(bytes) : 0;
    if (address) {
        struct fixed_block *const block = sim_checked(malloc(sizeof *block));
        *block = (struct fixed_block){address, bytes, processor, context, NULL, false};
        sim_checked(tsearch(block, &live, compare_ranges));
        taken[processor] += bytes;
    }
    if (address && processor != SIM_CPU) {
        struct sim_actor actor = sim_current_actor();
        sim_make_room(processor, 0, &actor);
        sim_catch_up(&actor);
    }
    sim_unlock_model();
    return address;
}

bool sim_fixed_register(uintptr_t address, size_t bytes, CUcontext context) {
    struct fixed_block *const block = sim_checked(malloc(sizeof *block));
    *block = (struct fixed_block){address, bytes, SIM_CPU, context, NULL, true};
    sim_lock_model();
    const bool is_new = *(void **)sim_checked(tsearch(block, &live, compare_ranges)) == block;
    taken[SIM_CPU] += is_new ? bytes : 0;
    sim_unlock_model();
    if (!is_new)
        free(block);
    return is_new;
}

static struct fixed_block *block_around(uintptr_t address) {
    if (address == UINTPTR_MAX) /* its end would wrap around */
        return NULL;
    struct fixed_block *const *const node =
        tfind(&(struct fixed_block){.address = address, .bytes = 1}, &live, compare_ranges);
    return node ? *node : NULL;
}

int sim_fixed_home(uintptr_t address) {
    sim_lock_model();
    const struct fixed_block *const block = block_around(address);
    const int processor = block ? block->processor : SIM_NOWHERE;
    sim_unlock_model();
    return processor;
}

struct sim_extent sim_fixed_extent(uintptr_t address) {
    sim_lock_model();
    const struct fixed_block *const block = block_around(address);
    const struct sim_extent extent = {block ? block->address : 0, block ? block->bytes : 0};
    sim_unlock_model();
    return extent;
}

bool sim_is_malloc(uintptr_t address) {
    uintptr_t unused;
    return sim_viewer_of(address, &unused) == SIM_NOWHERE && sim_fixed_home(address) == SIM_NOWHERE;
}

size_t sim_device_size_of(uintptr_t address) {
    sim_lock_model();
    const struct fixed_block *const block = block_around(address);
    const size_t bytes =
        block && block->address == address && block->processor != SIM_CPU ? block->bytes : 0;
    sim_unlock_model();
    return bytes;
}

static void release(struct fixed_block *block) {
    tdelete(block, &live, compare_ranges);
    taken[block->processor] -= block->bytes;
    if (!block->is_registered)
        free(SIM_POINTER(block->address));
    free(block);
}

void sim_fixed_free(uintptr_t address) {
    sim_lock_model();
    struct fixed_block *const block = block_around(address);
    if (block && block->address == address)
        release(block);
    sim_unlock_model();
}

static void doom(const void *node, VISIT visit, void *closure) {
    struct fixed_block *const block = *(struct fixed_block *const *)node, *const head = closure;
    if ((visit == postorder || visit == leaf) && block->context == head->context) {
        block->next_doomed = head->next_doomed;
        head->next_doomed = block;
    }
}

void sim_fixed_free_context(CUcontext context) {
    struct fixed_block head = {.context = context};
    sim_lock_model();
    twalk_r(live, doom, &head);
    for (struct fixed_block *block = head.next_doomed, *next; block; block = next) {
        next = block->next_doomed;
        release(block);
    }
    sim_unlock_model();
}
