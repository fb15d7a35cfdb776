/* Manners for code that runs on the threads of a host program. */
#ifndef UM_BASE_HOST_H
#define UM_BASE_HOST_H

#include <stddef.h>

/* Marks an entry point; lib/session/exports.map must list it too. */
#define UM_EXPORT __attribute__((visibility("default")))

/* Saved around slow work on a host's thread, to keep its errno and put off its cancellation. */
struct um_host_state {
    int error, cancellation;
};
struct um_host_state um_host_save(void);
void um_host_restore(struct um_host_state state);

/* Keeps a copy of state that a forked child cannot free, so that a leak checker in the host still
 * finds what it points to. */
void um_abandon(const void *state, size_t size);
#define UM_ABANDON(state) um_abandon(&(state), sizeof(state))

#endif
