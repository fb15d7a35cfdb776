/* glibc does not reset dl_iterate_phdr's lock in a forked child, whose next dlopen would hang. So a
 * fork waits while we walk the modules or unwind, and a walk waits for a fork in progress. Neither
 * waits for long, as either may hold a lock that the other needs. */
#ifndef UM_BASE_FORK_GATE_H
#define UM_BASE_FORK_GATE_H

void um_forks_hold(void);
void um_forks_release(void);

#endif
