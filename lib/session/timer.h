/* The first of our threads. It starts the others, ticks the sources every second, and finishes
 * them. In a process that has not used CUDA it starts as late as possible, since threads make
 * unshare() fail. */
#ifndef UM_SESSION_TIMER_H
#define UM_SESSION_TIMER_H

#include <stdbool.h>

/* Borrows the log's folder and stem. `end` runs on the timer thread if the host has no other left.
 */
void um_timer_init(const char *folder, const char *stem, void (*end)(void));

/* Later calls do nothing. It takes no lock of ours. */
void um_timer_start(void);
bool um_timer_has_started(void);

/* Waits a moment for the log's first block and the samplers. */
void um_timer_await_start(void);

/* Has the sources finish, and says whether they did before they got stuck. Safe in a signal
 * handler. */
enum { UM_STUCK_AFTER_S = 5 };
bool um_timer_finish_sources(void);

#endif
