#include "lib/session/allocator_entry.h"

#include "lib/base/host.h"
#include "lib/config/active_options.h"
#include "lib/sources/faults/faults.h"

#include <unistd.h>

static pid_t first_process; /* forked workers seldom go on to use CUDA */

UM_EXPORT size_t umprof_system_attach(const void *hook, const void *allocator, bool sees_heap) {
    first_process = getpid();
    return um_blocks_attach(hook, allocator, sees_heap);
}

/* Starts the fault sampler early, since a block's first touches may come long before CUDA
 * starts. */
UM_EXPORT bool umprof_system_allocated(const void *block, size_t bytes, enum um_block kind,
                                       const void *caller) {
    const bool is_tracked = um_blocks_allocated(block, bytes, kind, caller);
    if (is_tracked && um_options.fault_stacks && getpid() == first_process) {
        const struct um_host_state host = um_host_save();
        um_faults_start_sampling();
        um_host_restore(host);
    }
    return is_tracked;
}

UM_EXPORT size_t umprof_system_release(const void *block) {
    return um_blocks_release(block);
}

UM_EXPORT void umprof_system_unmap(const void *address, size_t bytes, const void *caller) {
    um_blocks_unmap(address, bytes, caller);
}
