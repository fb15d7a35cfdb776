/* Weaves the calling thread's Python frames into its native stack. */
#ifndef UM_STACKS_PYTHON_STACKS_H
#define UM_STACKS_PYTHON_STACKS_H

#include "lib/record/thread.h"
#include "lib/stacks/python.h"

/* Returns the id of the combined stack. `native` is the id of the native stack, which has a frame
 * in `python`; it is returned where there are no Python frames, or they cannot be read. */
uint32_t um_python_stack(struct um_thread *thread, const struct um_python *python, uint32_t native);

void um_python_stacks_forget(void);

#endif
