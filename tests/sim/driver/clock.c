#include "tests/sim/driver/clock.h"

#include "tests/sim/clock/virtual_clock.h"
#include "tests/sim/sim.h"

#include <stdatomic.h>
#include <time.h>

enum { STEP_NS = 500 };

static _Atomic uint64_t modelled_time, fixed_time;

static uint64_t wall_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

bool sim_clock_is_virtual(void) {
    return &sim_virtual_time != NULL;
}

static void pass_virtual_time(uint64_t ns) {
    if (sim_clock_is_virtual())
        sim_virtual_time += ns;
}

void sim_step(void) {
    pass_virtual_time(STEP_NS);
}

uint64_t sim_timestamp(void) {
    const uint64_t fixed = fixed_time;
    return fixed ? fixed : wall_time();
}

uint64_t sim_now(void) {
    sim_step();
    const uint64_t now = sim_timestamp();
    sim_step();
    return now;
}

uint64_t sim_modelled_time(void) {
    return modelled_time;
}

void sim_pause(uint64_t ns) {
    modelled_time += ns;
    pass_virtual_time(ns);
}

void sim_set_clock(uint64_t time) {
    fixed_time = time;
}

uint64_t sim_spend(struct sim_actor *actor, uint64_t cost) {
    modelled_time += cost;
    actor->time += cost;
    return actor->time - cost;
}

/* Spins, because the waits are shorter than a sleep and must not be cancellation points. */
void sim_catch_up(const struct sim_actor *actor) {
    for (uint64_t now; (now = wall_time()) <= actor->time;)
        pass_virtual_time(actor->time + 1 - now);
}

void sim_take_time(uint64_t cost) {
    struct sim_actor actor = {.time = sim_now()};
    sim_spend(&actor, cost);
    sim_catch_up(&actor);
}
