/* What libsimclock.so shares with the simulated driver. */
#ifndef UM_SIM_VIRTUAL_CLOCK_H
#define UM_SIM_VIRTUAL_CLOCK_H

#include <stdint.h>

/* CLOCK_REALTIME in nanoseconds. Its address is NULL unless the library is preloaded. */
extern _Atomic uint64_t sim_virtual_time __attribute__((weak));

#endif
