/* The options of the process that is being recorded. */
#ifndef UM_CONFIG_ACTIVE_OPTIONS_H
#define UM_CONFIG_ACTIVE_OPTIONS_H

#include "lib/config/options.h"

/* Valid once um_options_load has run, which may be before any constructor. */
extern struct um_options um_options;
void um_options_load(void);

/* When um_options_load ran, on CLOCK_REALTIME. That is the program's start if we were preloaded. */
extern uint64_t um_loaded_at;

static inline bool um_keeps_arguments(void) {
    return um_options.arguments && !um_options.no_arguments;
}

#endif
