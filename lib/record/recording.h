/* The switch that tells every hook whether to record, and the session's callbacks for the hooks. */
#ifndef UM_RECORD_RECORDING_H
#define UM_RECORD_RECORDING_H

#include "lib/format/events.h"

#include <stdatomic.h>
#include <stdbool.h>

struct um_listener {
    /* Sees an event about memory or a device before it is queued, with no lock held. */
    void (*observe)(struct um_event *event);

    /* Too much is queued to go on without a writer. The caller may hold any lock of ours. */
    void (*on_backlog)(void);

    /* A CUDA call is about to return to the program, with no lock of ours held. */
    void (*after_call)(void);
};

extern atomic_bool um_recording_is_on;
extern struct um_listener um_listener;

static inline bool um_is_recording(void) {
    return atomic_load_explicit(&um_recording_is_on, memory_order_acquire);
}

void um_recording_switch_on(struct um_listener listener);

/* Turns every hook off for good. What is queued is still written. */
void um_recording_switch_off(void);

#endif
