/* The time that a GPU spends on memory that is not its own. No trap sees these accesses. */
#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/model.h"
#include "tests/sim/sim.h"

static size_t mapped_bytes(uintptr_t address, size_t bytes, int processor) {
    const size_t page_size = sim_settings()->page_size;
    size_t total = 0;
    sim_lock_model();
    for (size_t step; bytes > 0; address += step, bytes -= step) {
        const struct sim_block *const block = sim_block_at(address);
        const size_t index = address % SIM_BLOCK_BYTES / page_size;
        step = SIM_MIN(bytes, page_size - address % page_size);
        if (block && index < block->page_count && block->pages[index].mapped & SIM_BIT(processor))
            total += step;
    }
    sim_unlock_model();
    return total;
}

void sim_cross_link(const void *data, size_t bytes) {
    uintptr_t address;
    const int viewer = sim_viewer_of((uintptr_t)data, &address);
    if (viewer != SIM_NOWHERE)
        bytes = mapped_bytes(address, bytes, viewer);
    else if (sim_fixed_home((uintptr_t)data) == sim_current_processor())
        bytes = 0;
    struct sim_actor actor = {.time = sim_now()};
    sim_spend(&actor, bytes / SIM_LINK_BYTES_PER_NS);
    sim_catch_up(&actor);
}

void sim_use(const void *data, size_t bytes) {
    sim_require(sim_settings()->can_use_malloc || !sim_is_malloc((uintptr_t)data),
                "a kernel uses malloc memory, which this GPU cannot reach");
    sim_cross_link(data, bytes);
}
