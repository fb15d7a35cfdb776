/* Device memory is the host's heap, which never faults. It takes room from managed memory. */
#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/model.h"

#include <search.h>
#include <stdlib.h>

struct device_block {
    uintptr_t address;
    size_t bytes;
    int device;
};

static void *live;
static uint64_t taken[SIM_MAX_DEVICES];

static int compare_addresses(const void *left, const void *right) {
    const struct device_block *const a = left, *const b = right;
    return (a->address > b->address) - (a->address < b->address);
}

/* Two blocks are always left, as one access can straddle them. */
uint64_t sim_room_on(int device) {
    const uint64_t room =
        SIM_MIN(sim_settings()->usable_gpu_bytes, sim_settings()->gpu_bytes - taken[device]);
    return room > 2 * (uint64_t)SIM_BLOCK_BYTES ? room : 2 * (uint64_t)SIM_BLOCK_BYTES;
}

uintptr_t sim_device_allocate(size_t bytes, int device) {
    uintptr_t address = 0;
    sim_lock_model();
    if (bytes <= sim_settings()->gpu_bytes - taken[device]) {
        struct device_block *const block = sim_checked(malloc(sizeof *block));
        address = (uintptr_t)sim_checked(malloc(bytes));
        *block = (struct device_block){address, bytes, device};
        sim_checked(tsearch(block, &live, compare_addresses));
        taken[device] += bytes;
        struct sim_actor actor = sim_current_actor();
        sim_make_room(device + 1, 0, &actor);
        sim_catch_up(&actor);
    }
    sim_unlock_model();
    return address;
}

static struct device_block *block_at(uintptr_t address) {
    struct device_block *const *const node =
        tfind(&(struct device_block){.address = address}, &live, compare_addresses);
    return node ? *node : NULL;
}

size_t sim_device_size_of(uintptr_t address) {
    sim_lock_model();
    const struct device_block *const block = block_at(address);
    const size_t bytes = block ? block->bytes : 0;
    sim_unlock_model();
    return bytes;
}

void sim_device_free(uintptr_t address) {
    sim_lock_model();
    struct device_block *const block = block_at(address);
    if (block) {
        tdelete(block, &live, compare_addresses);
        taken[block->device] -= block->bytes;
        free(SIM_POINTER(address));
        free(block);
    }
    sim_unlock_model();
}
