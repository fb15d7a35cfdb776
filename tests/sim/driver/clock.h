/* CLOCK_REALTIME stamps the records; modelled time, the sum of all costs, takes the decisions.
 * With libsimclock.so, CLOCK_REALTIME is virtual and moves only here. */
#ifndef UM_SIM_CLOCK_H
#define UM_SIM_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

/* Whoever causes records: a host thread, a kernel or a prefetch. */
struct sim_actor {
    const char *region;
    const char *kernel;
    uint64_t time; /* when its next record starts */
};

bool sim_clock_is_virtual(void);

/* The time for a tool. Reading it moves nothing, as a tool's threads read it when they like. */
uint64_t sim_timestamp(void);

/* The time for a record. On the virtual clock, no earlier or later timestamp equals it. */
uint64_t sim_now(void);

/* Moves the virtual clock on a little, for a step of the driver's that has no cost. */
void sim_step(void);

/* From now on the clock reads this time; for replays. */
void sim_set_clock(uint64_t time);

/* Moves the actor's time and the modelled time on, and returns the actor's time from before. */
uint64_t sim_spend(struct sim_actor *actor, uint64_t cost);

/* Waits until the clock has reached the actor's time. */
void sim_catch_up(const struct sim_actor *actor);

/* Those two, for a cost that has no record. */
void sim_take_time(uint64_t cost);

#endif
