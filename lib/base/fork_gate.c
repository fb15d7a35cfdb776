#include "lib/base/fork_gate.h"

#include "lib/base/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { STEP_US = 100, STEPS_MAX = 10 * 1000 };

static atomic_uint holders, forks;
static _Thread_local unsigned depth;

static void wait_for_zero(const atomic_uint *count, unsigned *steps) {
    const struct um_host_state host = um_host_save();
    for (; *count > 0 && *steps < STEPS_MAX; ++*steps)
        usleep(STEP_US);
    um_host_restore(host);
}

/* Other fork handlers may call our hooks on this thread, which must not wait for its own fork. */
static void before_fork(void) {
    forks++;
    if (depth++ == 0)
        wait_for_zero(&holders, &(unsigned){0});
}

static void in_parent(void) {
    depth--;
    forks--;
}

static void in_child(void) {
    holders = --depth > 0;
    forks = 0;
}

static void register_handlers(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}

void um_forks_hold(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (depth++ > 0)
        return;
    pthread_once(&once, register_handlers);
    holders++;
    for (unsigned steps = 0; forks > 0 && steps < STEPS_MAX; holders++) {
        holders--;
        wait_for_zero(&forks, &steps);
    }
}

void um_forks_release(void) {
    if (--depth == 0)
        holders--;
}
