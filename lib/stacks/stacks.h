/* Turns call stacks into the log's frame ids. Hold no lock of ours while calling these. */
#ifndef UM_STACKS_STACKS_H
#define UM_STACKS_STACKS_H

#include "lib/record/thread.h"
#include "lib/stacks/unwind.h"

/* The calling thread's stack, with its Python frames and without the collector's. */
uint32_t um_stack_here(struct um_thread *thread);

/* `pcs` are return addresses, innermost first, except that the first may be an exact instruction.
 * Drops the collector's frames, and logs the modules that the others lie in. 0 if none is left. */
uint32_t um_stack_id(const uint64_t *pcs, size_t count, bool is_first_exact);

void um_stacks_forget(void);

#endif
