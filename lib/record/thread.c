#include "lib/record/thread.h"

#include "lib/base/clock.h"
#include "lib/record/loss.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

_Thread_local struct um_thread *um_this_thread;

static _Thread_local bool is_in_transition; /* keeps out hooks that malloc or free may call */
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

/* If a later thread-local destructor of the host's calls a hook, new state is made, and glibc calls
 * this again. */
static void destroy(void *state) {
    struct um_thread *const thread = state;
    if (thread != um_this_thread)
        return; /* the state is from before a fork */
    struct um_shield shield;
    um_shield_raise(&shield);
    is_in_transition = true;
    um_this_thread = NULL;
    const bool has_made_calls = thread->ranges || thread->stack_memo;
    if (has_made_calls && !thread->is_inside && um_is_recording())
        UM_EMIT(thread, um_now(), THREAD_END, thread_end, .thread = thread->id);
    if (thread->ranges)
        thread->destroy_ranges(thread);
    um_queue_close(thread->queue);
    if (thread->stack_memo)
        thread->destroy_stack_memo(thread->stack_memo);
    if (thread->python_memo)
        thread->destroy_python_memo(thread->python_memo);
    free(thread->scan_memo);
    free(thread);
    um_shield_lower(&shield);
    is_in_transition = false;
}

static void create_key(void) {
    has_key = pthread_key_create(&key, destroy) == 0;
}

struct um_thread *um_thread_create(void) {
    if (is_in_transition)
        return NULL;
    is_in_transition = true;
    struct um_shield shield;
    um_shield_raise(&shield);
    const int host_errno = errno;
    pthread_once(&key_once, create_key);
    struct um_thread *const thread = calloc(1, sizeof *thread);
    struct um_queue *const queue = thread ? um_queue_create(thread) : NULL;
    if (queue) {
        thread->id = (uint32_t)syscall(SYS_gettid);
        thread->errno_location = &errno;
        thread->queue = queue;
        if (has_key)
            pthread_setspecific(key, thread);
        um_this_thread = thread;
    } else {
        um_loss(UM_LOSS_QUEUE_OTHER, 1);
        free(thread);
    }
    errno = host_errno;
    um_shield_lower(&shield);
    is_in_transition = false;
    return um_this_thread;
}

void um_threads_forget(void) {
    um_this_thread = NULL;
}
