/* Where CUDA, NVTX and Kokkos first call us, and so start the recording. */
#include "lib/base/host.h"
#include "lib/record/writer.h"
#include "lib/session/ending.h"
#include "lib/session/session.h"
#include "lib/sources/cupti/cupti.h"
#include "lib/sources/kokkos/kokkos.h"
#include "lib/sources/nvtx/memory.h"
#include "lib/sources/nvtx/nvtx.h"

#include <stdatomic.h>

UM_EXPORT int InitializeInjection(void) {
    static atomic_bool was_called;
    const struct um_host_state host = um_host_save();
    if (um_session_start(UM_CLIENT_CUDA) && !atomic_exchange(&was_called, true)) {
        um_cupti_attach();
        um_ending_precede_cuda();
        um_writer_flush();
    }
    um_host_restore(host);
    return 1;
}

/* Each binary that uses NVTX calls this. */
UM_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id)) {
    um_session_start(UM_CLIENT_ANNOTATIONS);
    return um_nvtx_attach(get_export_table);
}

UM_EXPORT int InitializeInjectionNvtxExtension(const struct um_nvtx_module *module) {
    if (um_nvtx_attach_extension(module))
        um_session_start(UM_CLIENT_ANNOTATIONS);
    return 1;
}

/* The files in lib/include find these two by name. */
UM_EXPORT void umprof_collector_name_range(const void *address, size_t bytes, const char *name) {
    um_session_start(UM_CLIENT_ANNOTATIONS);
    um_nvtx_name_range(address, bytes, name);
}

UM_EXPORT void umprof_collector_end_range(const void *address) {
    um_nvtx_end_range(address);
}

UM_EXPORT void kokkosp_init_library(int order, uint64_t version, uint32_t count, void *devices) {
    um_session_start(UM_CLIENT_ANNOTATIONS);
    um_kokkos_attach(order, version, count, devices);
}
