#include "lib/base/shield.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct deferred {
    struct deferred *next;
};

static _Thread_local bool is_shielded, is_helper;
static struct deferred *_Atomic deferred;

/* A host's ThreadSanitizer sees our calls of malloc and memcpy but not our atomics, so it would
 * report false races unless told to ignore us. */
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesBegin(const char *, int);
__attribute__((weak, visibility("default"))) void AnnotateIgnoreWritesEnd(const char *, int);

static void set_shielded(bool is_on) {
    is_shielded = is_on;
#ifndef __SANITIZE_THREAD__
    if (AnnotateIgnoreWritesBegin && AnnotateIgnoreWritesEnd)
        (is_on ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
#endif
}

void um_shield_raise(struct um_shield *shield) {
    /* These stay unblocked: a blocked fault kills the process, even if the host handles it. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    shield->is_outermost = !is_shielded;
    if (!shield->is_outermost)
        return;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &shield->blocked_before);
    set_shielded(true);
}

void um_shield_lower(const struct um_shield *shield) {
    if (!shield->is_outermost)
        return;
    const int host_errno = errno;
    for (struct deferred *block = atomic_exchange(&deferred, NULL), *next; block; block = next) {
        next = block->next;
        free(block);
    }
    errno = host_errno;
    set_shielded(false);
    pthread_sigmask(SIG_SETMASK, &shield->blocked_before, NULL);
}

void um_free_for_host(void *block) {
    if (!block || !is_helper) {
        free(block);
        return;
    }
    struct deferred *const link = block;
    link->next = deferred;
    while (!atomic_compare_exchange_weak(&deferred, &link->next, link))
        continue;
}

void um_shield_begin_helper(void) {
    is_helper = true;
    set_shielded(true);
}

void um_shield_end_helper(void) {
    set_shielded(false);
}

bool um_is_helper_thread(void) {
    return is_helper;
}
