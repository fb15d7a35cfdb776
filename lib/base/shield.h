/* Around work that takes a lock or allocates on a host's thread. A signal handler that calls exit()
 * never returns, so it must not interrupt such work: the lock would be held for good. */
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

/* Frees a block, of a pointer's size at least, that a host's thread may have allocated. A helper
 * leaves that to the next host's thread to lower a shield, as the host may have died inside malloc
 * with that arena locked. */
void um_free_for_host(void *block);

/* Brackets a helper's whole life, in which its shields cost nothing. */
void um_shield_begin_helper(void);
void um_shield_end_helper(void);
bool um_is_helper_thread(void);

#endif
