#ifndef UM_STACKS_INTERRUPTION_H
#define UM_STACKS_INTERRUPTION_H

#include <stdbool.h>

/* Whether this thread runs a signal handler that interrupted malloc or one of its kin. */
bool um_is_interrupting_allocator(void);

#endif
