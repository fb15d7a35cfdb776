/* A CUPTI that does nothing but call its subscriber, so that what is timed is the collector. */
#ifndef UM_BENCH_COLLECTOR_CUPTI_H
#define UM_BENCH_COLLECTOR_CUPTI_H

#include <cupti.h>

/* Does what the driver does when it starts and makes a context. */
void stand_in_start(void);
void stand_in_create_context(void);

/* A driver call's two callbacks. */
void stand_in_call(CUpti_CallbackId id, const void *params);

/* The name that launches give their kernel, and the callback for its module. */
void stand_in_load(const char *kernel, const char *cubin, size_t bytes);

/* Such a call to cuLaunchKernel, for callers without CUPTI's headers. */
void stand_in_launch(void);

/* Runs between the two callbacks of the next call, or while the counters are configured. */
extern void (*stand_in_interruption)(void);

/* Hands over a buffer of at most `limit` records, and says how many it held. A record of no kind
 * is an incomplete one. */
size_t stand_in_deliver(void (*fill)(void *record), size_t record_bytes, size_t limit);

#endif
