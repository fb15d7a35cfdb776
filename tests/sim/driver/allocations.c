#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/model.h"

#include <stdlib.h>

enum { LARGEST_SHARING = 1 << 20, ALIGNMENT = 512 };

static uint64_t allocation_count;

static size_t blocks_for(size_t bytes) {
    return (bytes + SIM_BLOCK_BYTES - 1) / SIM_BLOCK_BYTES;
}

static bool place_in_gap(struct sim_block *block, struct sim_allocation *allocation) {
    uintptr_t address = block->address;
    struct sim_allocation **link = &block->allocations;
    for (; *link && (*link)->address - address < allocation->bytes; link = &(*link)->next)
        address = ((*link)->address + (*link)->bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (address + allocation->bytes > block->address + SIM_BLOCK_BYTES)
        return false;
    allocation->address = address;
    allocation->next = *link;
    *link = allocation;
    return true;
}

static bool place_in_shared_block(struct sim_allocation *allocation) {
    for (struct sim_block *block = sim_blocks(); block < sim_blocks() + SIM_BLOCKS; block++)
        if (block->allocations && block->allocations->bytes <= LARGEST_SHARING &&
            place_in_gap(block, allocation))
            return true;
    return false;
}

static bool place_in_free_blocks(struct sim_allocation *allocation) {
    const size_t bytes = allocation->bytes > LARGEST_SHARING ? allocation->bytes : SIM_BLOCK_BYTES;
    const size_t needed = blocks_for(bytes);
    for (size_t i = 0, run = 0; i < SIM_BLOCKS; i++) {
        run = sim_blocks()[i].allocations ? 0 : run + 1;
        if (run < needed)
            continue;
        struct sim_block *first = &sim_blocks()[i + 1 - needed];
        allocation->address = first->address;
        for (size_t k = 0; k < needed; k++) {
            sim_block_init(&first[k], SIM_MIN(bytes - k * SIM_BLOCK_BYTES, SIM_BLOCK_BYTES));
            first[k].allocations = allocation;
        }
        return true;
    }
    return false;
}

uintptr_t sim_allocate(size_t bytes, CUcontext context) {
    if (bytes > (size_t)SIM_BLOCKS * SIM_BLOCK_BYTES)
        return 0;
    struct sim_allocation *allocation = sim_checked(malloc(sizeof *allocation));
    *allocation = (struct sim_allocation){.bytes = bytes, .context = context};
    uintptr_t address = 0;
    sim_lock_model();
    if (!sim_blocks()->address) {
        sim_arena_init();
        sim_trap_init();
    }
    if ((bytes <= LARGEST_SHARING && place_in_shared_block(allocation)) ||
        place_in_free_blocks(allocation)) {
        allocation->number = ++allocation_count;
        address = allocation->address;
        sim_ledger_allocation(allocation);
    } else {
        free(allocation);
    }
    sim_unlock_model();
    return address;
}

/* The pages of a shared block stay where they are until its last allocation goes. */
static void release(struct sim_block *block, struct sim_allocation **link) {
    struct sim_allocation *allocation = *link;
    const size_t bytes = allocation->bytes;
    *link = allocation->next;
    free(allocation);
    if (!block->allocations)
        for (size_t k = 0; k < blocks_for(bytes); k++)
            sim_block_finish(&block[k]);
}

static struct sim_allocation **link_to(struct sim_block *block, uintptr_t address) {
    struct sim_allocation **link = block ? &block->allocations : NULL;
    while (link && *link && (*link)->address != address)
        link = &(*link)->next;
    return link && *link ? link : NULL;
}

size_t sim_size_of(uintptr_t address) {
    sim_lock_model();
    struct sim_allocation **const link = link_to(sim_block_at(address), address);
    const size_t bytes = link ? (*link)->bytes : 0;
    sim_unlock_model();
    return bytes;
}

void sim_free(uintptr_t address) {
    sim_lock_model();
    struct sim_block *const block = sim_block_at(address);
    struct sim_allocation **const link = link_to(block, address);
    if (link)
        release(block, link);
    sim_unlock_model();
}

void sim_free_context(CUcontext context) {
    sim_lock_model();
    for (struct sim_block *block = sim_blocks(); block < sim_blocks() + SIM_BLOCKS; block++) {
        for (struct sim_allocation **link = &block->allocations; *link;) {
            if ((*link)->context == context)
                release(block, link);
            else
                link = &(*link)->next;
        }
    }
    sim_unlock_model();
}

struct sim_extent sim_managed_extent(uintptr_t address) {
    struct sim_extent extent = {0};
    sim_lock_model();
    const struct sim_block *block = sim_block_at(address);
    for (const struct sim_allocation *next = block ? block->allocations : NULL;
         next && extent.bytes == 0; next = next->next) {
        if (address - next->address < next->bytes)
            extent = (struct sim_extent){next->address, next->bytes};
    }
    sim_unlock_model();
    return extent;
}

bool sim_is_managed(uintptr_t address, size_t bytes) {
    const struct sim_extent extent = sim_managed_extent(address);
    return extent.bytes > 0 && bytes <= extent.address + extent.bytes - address;
}
