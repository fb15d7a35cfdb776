/* Runs a probe in a child process, since a driver or CUPTI that misbehaves can crash or hang. */
#ifndef UM_CHECK_CHILD_H
#define UM_CHECK_CHILD_H

#include <stdbool.h>
#include <stddef.h>

struct um_child {
    char output[1 << 16]; /* the start of its stdout and stderr */
    char failure[256];    /* how it ended, unless it did so normally */
};

/* The probe works on a copy of `state`, which is copied back however the child ends. */
bool um_child_run(struct um_child *child, void (*probe)(void *state), void *state, size_t size,
                  int seconds);

#endif
