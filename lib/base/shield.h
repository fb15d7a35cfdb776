/* A shield blocks signals while we take a lock or allocate on a host's thread. A signal handler
 * that calls exit() never returns, so if it interrupted such work, the lock would be held for
 * good. */
#ifndef UM_BASE_SHIELD_H
#define UM_BASE_SHIELD_H

#include <signal.h>
#include <stdbool.h>

struct um_shield {
    bool is_outermost;
    sigset_t blocked_before;
};

/* Puts off signals, which costs two system calls. Shields nest, and keep errno. */
void um_shield_raise(struct um_shield *shield);
void um_shield_lower(const struct um_shield *shield);

/* Frees a block that a host's thread may have allocated. The block must be at least as large as a
 * pointer. On a helper, the free is left to the next host thread that lowers a shield, because the
 * host may have died inside malloc with the block's arena locked. */
void um_free_for_host(void *block);

/* A helper calls these at its start and end. Its signals are blocked already, so its shields cost
 * nothing. */
void um_shield_begin_helper(void);
void um_shield_end_helper(void);
bool um_is_helper_thread(void);

#endif
