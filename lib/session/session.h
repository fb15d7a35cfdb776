/* The life of one process's recording. Nothing starts until CUDA, NVTX or Kokkos calls us. */
#ifndef UM_SESSION_SESSION_H
#define UM_SESSION_SESSION_H

#include "lib/config/options.h"

#include <stdatomic.h>
#include <stdbool.h>

/* Marks an entry point; exports.map must list it too. */
#define UM_EXPORT __attribute__((visibility("default")))

enum um_client { UM_CLIENT_CUDA, UM_CLIENT_ANNOTATIONS };

extern atomic_bool um_session_is_on;

static inline bool um_is_recording(void) {
    return atomic_load_explicit(&um_session_is_on, memory_order_acquire);
}

/* Valid once um_options_load or um_session_start has run, which may be before any constructor. */
extern struct um_options um_options;
void um_options_load(void);

/* Starts the recording if it has not started, and says whether it is on. Keeps errno. */
bool um_session_start(enum um_client client);

/* Turns every hook off for good. What is queued is still written. */
void um_session_switch_off(void);

/* Stops the timer and the samplers, which must not outlive CUDA. Hooks still record. */
void um_session_quiesce(void);

/* Stops the helper threads, writes what is queued and ends the log. */
void um_session_finish(void);

/* False in a child of the process that started the recording, even after a raw clone. */
bool um_session_is_ours(void);

#endif
