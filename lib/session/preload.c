/* The only code that runs in a process that uses neither CUDA, NVTX nor Kokkos. */
#include "lib/base/host.h"
#include "lib/base/paths.h"
#include "lib/base/warn.h"
#include "lib/config/active_options.h"
#include "lib/config/environment.h"
#include "lib/session/identity.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* Tells old Kokkos from new by the overloads of Kokkos::initialize, which are not visible if it is
 * linked statically. */
static enum um_kokkos_age kokkos_age(void) {
    const bool is_new =
        dlsym(RTLD_DEFAULT, "_ZN6Kokkos10initializeERKNS_22InitializationSettingsE");
    const bool is_there = dlsym(RTLD_DEFAULT, "_ZN6Kokkos10initializeERiPPc");
    dlerror();
    if (is_new)
        return UM_KOKKOS_NEW;
    return is_there || um_options.old_kokkos ? UM_KOKKOS_OLD : UM_KOKKOS_UNKNOWN;
}

static void inject(char *const *arguments) {
    Dl_info self;
    char *const library = dladdr((void *)inject, &self) ? um_absolute_path(self.dli_fname) : NULL;
    if (!library)
        return;
    const char *const other_tool = um_environment_other_tool(UM_CUDA_VARIABLE);
    if (other_tool && !getenv(UM_RUN_VARIABLE)) /* once for a whole tree of processes */
        um_warn(UM_OTHER_TOOL_TEXT, other_tool);
    um_environment_name_run();
    um_environment_inject(library);
    um_environment_inject_kokkos(library, kokkos_age(), arguments);
    free(library);
}

/* The environment is changed only if we were preloaded. When CUDA, NVTX or Kokkos loads us, other
 * threads may be reading it. */
__attribute__((constructor)) static void on_load(int count, char **arguments) {
    (void)count;
    const struct um_host_state host = um_host_save();
    um_options_load();
    const char *const preloads = getenv("LD_PRELOAD");
    if (preloads && strstr(preloads, "libumprof"))
        inject(arguments);
    um_identity();
    um_host_restore(host);
}
