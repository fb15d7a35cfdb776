#ifndef UM_BASE_CLOCK_H
#define UM_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

enum { UM_NS_PER_MS = 1000 * 1000, UM_NS_PER_S = 1000 * 1000 * 1000 };

static inline uint64_t um_clock_read(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * UM_NS_PER_S + (uint64_t)now.tv_nsec;
}

/* The log's clock: CUPTI's once that is loaded, CLOCK_REALTIME before. */
uint64_t um_now(void);

/* `source` returns 0 and stores the time, as cuptiGetTimestamp does. NULL is CLOCK_REALTIME. */
typedef unsigned um_clock_source(uint64_t *time);
void um_clock_use(um_clock_source *source);

/* Stops calling the source. The log's clock then continues from the source's last reading. */
void um_clock_detach(void);

#endif
