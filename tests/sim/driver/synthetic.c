/* Records that a test makes up, which no access to memory caused. */
#include "tests/sim/driver/engine.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/sim.h"

void sim_emit(uint32_t counter_kind, const void *address, uint64_t value, uint32_t flags) {
    sim_lock_model();
    struct sim_actor actor = sim_current_actor();
    const uint64_t start = sim_spend(&actor, 2000);
    sim_report(&actor, (struct sim_record){.subkind = counter_kind,
                                           .value = value,
                                           .start = start,
                                           .end = actor.time,
                                           .address = (uintptr_t)address,
                                           .flags = flags});
    sim_catch_up(&actor);
    sim_unlock_model();
}

void sim_pump(const void *address, size_t bytes, uint64_t count) {
    enum { PAGE = 4096, DURATION = 100 };
    uint64_t random = 1;
    for (uint64_t i = 0; i < count; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const uint64_t now = sim_now(), page = (random >> 33) % ((bytes + PAGE - 1) / PAGE);
        sim_send(&(struct sim_record){.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
                                      .subkind = SIM_COUNTER(BYTES_TRANSFER_HTOD),
                                      .value = PAGE,
                                      .start = now - DURATION,
                                      .end = now,
                                      .address = (uintptr_t)address + page * PAGE,
                                      .flags = SIM_CAUSE(COHERENCE)});
        if (i % 1024 == 0)
            sim_poll_tools();
    }
    sim_lock_model();
    const struct sim_actor actor = sim_current_actor();
    sim_ledger_unowned_copies(&actor, count, count * PAGE, count * DURATION);
    sim_unlock_model();
}
