/* Threads, descriptors and messages that the host program does not notice. */
#ifndef UM_BASE_HOST_H
#define UM_BASE_HOST_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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

/* For the helper: waits for the time to pass or for a wake. False once it should return. */
bool um_helper_sleep(struct um_helper *helper, unsigned milliseconds);
void um_helper_wake(struct um_helper *helper);

/* Asks it to return, and says whether it did in time. Accepts one that never started. */
bool um_helper_stop(struct um_helper *helper, unsigned milliseconds);

bool um_is_helper_thread(void);

/* The main thread has called pthread_exit, and only helpers keep the process alive. */
bool um_only_helpers_remain(void);

/* False when the time passed first. */
bool um_semaphore_wait(sem_t *semaphore, unsigned milliseconds);

/* A high, close-on-exec descriptor. The host may close or reuse it: check before each use. */
struct um_descriptor {
    int number; /* -1 for none */
    dev_t device;
    ino_t inode;
};

/* The lowest number that we use. */
int um_descriptor_floor(void);

/* Takes over `number`, which may be -1, and moves it out of the host's way. */
struct um_descriptor um_descriptor_adopt(int number);

/* Remembers what `number` is now, without moving it. */
struct um_descriptor um_descriptor_identify(int number);
bool um_descriptor_is_intact(const struct um_descriptor *descriptor);

/* Closes it only if it is still ours. */
void um_descriptor_close(struct um_descriptor *descriptor);

/* Prints "umprof: " and a line on stderr, once for each format. Keeps errno. */
void um_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Around slow work on a host's thread: keeps its errno, and puts off its cancellation. */
struct um_host_state {
    int error, cancellation;
};
struct um_host_state um_host_save(void);
void um_host_restore(struct um_host_state state);

/* Keeps a copy of state that a forked child cannot free, so that a leak checker in the host still
 * finds what it points to. */
void um_abandon(const void *state, size_t size);
#define UM_ABANDON(state) um_abandon(&(state), sizeof(state))

void um_host_init(void);
void um_host_forget(void); /* in a forked child, as are all um_*_forget */

#endif
