/* Threads that the host program does not notice. */
#ifndef UM_BASE_HELPER_H
#define UM_BASE_HELPER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>

/* A thread of ours, with all signals blocked. */
struct um_helper {
    void (*run)(struct um_helper *helper);
    const char *name;
    pthread_t thread;
    sem_t bell;
    atomic_bool is_running, should_stop;
};

/* `name` has at most 15 characters. */
bool um_helper_start(struct um_helper *helper, const char *name, void (*run)(struct um_helper *));

/* Called by the helper: sleeps until the time passes or it is woken. False once it should stop. */
bool um_helper_sleep(struct um_helper *helper, unsigned milliseconds);
void um_helper_wake(struct um_helper *helper);

/* Asks the helper to stop, and returns whether it did in time. It need not have been started. */
bool um_helper_stop(struct um_helper *helper, unsigned milliseconds);

/* Long work in the last flush increments this, so that a waiting thread can tell slow from
 * stuck. */
extern atomic_uint um_helper_progress;

/* Whether the main thread has called pthread_exit, and only helpers keep the process alive. */
bool um_only_helpers_remain(void);

/* False when the time passed first. */
bool um_semaphore_wait(sem_t *semaphore, unsigned milliseconds);

void um_helpers_forget(void); /* every um_*_forget is called in a forked child */

#endif
