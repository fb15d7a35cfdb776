/* Unwinds copies of this process's stacks with libdw, which needs no frame pointers. One thread
 * at a time may use it. */
#ifndef UM_FAULTS_UNWINDER_H
#define UM_FAULTS_UNWINDER_H

#include "lib/sources/faults/event.h"

#define UM_LIBDW_MISSING \
    "libdw.so.1 could not be loaded; install elfutils, or add its folder to LD_LIBRARY_PATH"

/* False without libdw; stacks then hold only the faulting instruction. */
bool um_fault_unwinder_load(void);

/* Takes note of libraries loaded or unloaded since the last call. */
void um_fault_unwinder_refresh(void);

/* Gives the faulting instruction, then return addresses; at least one. */
size_t um_fault_unwind(const struct um_raw_fault *fault, uint64_t *pcs, size_t capacity);

#endif
