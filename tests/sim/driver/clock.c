#include "tests/sim/driver/clock.h"

#include "tests/sim/sim.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic uint64_t modelled_time, fixed_time;

static uint64_t real_time(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t sim_now(void) {
    const uint64_t fixed = fixed_time;
    return fixed ? fixed : real_time();
}

uint64_t sim_modelled_time(void) {
    return modelled_time;
}

void sim_pause(uint64_t ns) {
    modelled_time += ns;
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
    while (real_time() <= actor->time) {
    }
}
