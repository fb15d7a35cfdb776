#include "lib/sources/kokkos/chain.h"

#include "lib/config/environment.h"
#include "lib/record/thread.h"

#include <dlfcn.h>
#include <stdlib.h>

struct um_kokkos_tool um_chained;
atomic_bool um_is_chain_loaded;
static atomic_bool is_kokkos_tool; /* whether Kokkos has loaded us */

static void bind(void *library) {
#define BIND(name, parameters, arguments) um_chained.name = dlsym(library, "kokkosp_" #name);
    UM_KOKKOS_RECORDED_HOOKS(BIND)
    UM_KOKKOS_FORWARDED_HOOKS(BIND)
}

static void load(void) {
    const char *const list = um_environment_other_tool(UM_KOKKOS_TOOL_VARIABLE);
    char *const path = list ? strndup(list, strcspn(list, ";")) : NULL;
    if (!path) {
        /* If Kokkos has loaded another tool instead of us, the loader still sends that tool's calls
         * of its own hooks here. They are passed on to the next definition. */
        if (!is_kokkos_tool)
            bind(RTLD_NEXT);
        dlerror();
        return;
    }
    void *const library = dlopen(path, RTLD_NOW | RTLD_GLOBAL); /* as Kokkos would */
    if (library)
        bind(library);
    else
        um_warn("cannot load your Kokkos tool, so it gets no events: %s", dlerror());
    dlerror();
    free(path);
}

void um_kokkos_chain_load_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct um_host_state host = um_host_save();
    pthread_once(&once, load);
    um_is_chain_loaded = true;
    um_host_restore(host);
}

/* Some tools read Kokkos's variables to find themselves or the next tool of a list, so the user's
 * values are put back while the tool starts. Adding a variable is unsafe while other threads run,
 * so an unset one is set only for a list. */
void um_kokkos_chain_init(int order, uint64_t version, uint32_t count, void *devices) {
    static const char *const variables[] = {UM_NEW_KOKKOS_VARIABLE, UM_OLD_KOKKOS_VARIABLE};
    enum { COUNT = sizeof variables / sizeof *variables };
    is_kokkos_tool = true;
    const char *const list = um_environment_other_tool(UM_KOKKOS_TOOL_VARIABLE);
    char *ours[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        const char *const value = list ? getenv(variables[i]) : NULL;
        ours[i] = value ? strdup(value) : NULL;
        if (ours[i] || (list && strchr(list, ';')))
            setenv(variables[i], list, true);
    }
    UM_FORWARD(init_library, (order, version, count, devices));
    for (size_t i = 0; list && i < COUNT; i++) {
        if (ours[i])
            setenv(variables[i], ours[i], true);
        else
            unsetenv(variables[i]);
        free(ours[i]);
    }
}

bool um_forwarding_begin(void) {
    struct um_thread *const thread = um_enter();
    if (!thread)
        return false;
    const bool was_forwarding = thread->is_forwarding;
    thread->is_forwarding = true;
    um_leave(thread);
    return was_forwarding;
}

void um_forwarding_end(bool was_forwarding) {
    if (um_this_thread)
        um_this_thread->is_forwarding = was_forwarding;
}

#define DEFINE_FORWARDER(name, parameters, arguments) \
    UM_EXPORT void kokkosp_##name parameters {        \
        UM_FORWARD(name, arguments);                  \
    }
UM_KOKKOS_FORWARDED_HOOKS(DEFINE_FORWARDER)
