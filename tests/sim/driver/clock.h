/* Real time stamps the records; modelled time, the sum of all costs, takes the decisions. */
#ifndef UM_SIM_CLOCK_H
#define UM_SIM_CLOCK_H

#include <stdint.h>

/* Whoever causes records: a host thread, a kernel or a prefetch. */
struct sim_actor {
    const char *region;
    const char *kernel;
    uint64_t time; /* when its next record starts */
};

uint64_t sim_now(void);

/* From now on the clock reads this time; for replays. */
void sim_set_clock(uint64_t time);

/* Moves the actor's time and the modelled time on, and returns the actor's time from before. */
uint64_t sim_spend(struct sim_actor *actor, uint64_t cost);

/* Waits until the real clock has reached the actor's time. */
void sim_catch_up(const struct sim_actor *actor);

#endif
