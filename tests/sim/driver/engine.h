/* Runs queued work, one piece at a time: on a thread that waits for it, else after a delay.
 * On the virtual clock it runs only when it is waited for. */
#ifndef UM_SIM_ENGINE_H
#define UM_SIM_ENGINE_H

#include "tests/sim/driver/clock.h"
#include "tests/sim/driver/tools.h"

enum { SIM_DEFAULT_STREAM = 7, SIM_ALL_DEVICES = -1 };

struct sim_work {
    /* Its kind is INVALID for work that has no record of its own, such as a prefetch. */
    struct sim_record record;
    void (*body)(void *argument, size_t threads);
    size_t threads;
    size_t argument_bytes;
    uintptr_t *argument;
    char *region, *kernel; /* for the ledger */
    bool is_taken, is_reported;
    struct sim_work *next;
};

/* A copy that owns its argument; the ledger's names are those of the calling thread. */
struct sim_work *sim_work_create(const struct sim_work *pattern);
void sim_work_destroy(struct sim_work *work);

void sim_enqueue(const struct sim_work *pattern);

/* Waiting for the default stream is waiting for all work on the device. */
void sim_synchronise(int device, uint32_t stream);

/* The work that this thread is running, else the thread itself, at the present time. */
struct sim_actor sim_current_actor(void);

/* The GPU whose work this thread is running, as a processor; else the CPU. */
int sim_current_processor(void);

/* The correlation id of the oldest operation that has not ended, or UINT32_MAX. */
uint32_t sim_oldest_unfinished(void);

/* Sends the records of unfinished operations as they are; they are not sent again. */
void sim_force_out_unfinished(void);

#endif
