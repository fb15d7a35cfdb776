/* Finds and loads a tool as Kokkos does: from 3.7 on, or before it if the argument is "old". A
 * second argument names the tool, as on Kokkos's command line. Built twice: as if Kokkos were
 * linked statically, and with a symbol that shows its age. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SHOWS_AGE
/* Kokkos::initialize(int &, char **) and Kokkos::initialize(InitializationSettings const &) */
void _ZN6Kokkos10initializeERiPPc(void) {}
void _ZN6Kokkos10initializeERKNS_22InitializationSettingsE(void) {}
#endif

static const char *find_tool_since_3_7(void) {
    const char *const old = getenv("KOKKOS_PROFILE_LIBRARY"), *const new =
                                                                  getenv("KOKKOS_TOOLS_LIBS");
    if (old)
        puts("warning: KOKKOS_PROFILE_LIBRARY is deprecated");
    if (old && new &&strcmp(old, new) != 0)
        abort();
    return new ? new : old;
}

int main(int count, char **arguments) {
    const int is_old = count > 1 && strcmp(arguments[1], "old") == 0;
    const char *const list = count > 2 ? arguments[2]
                             : is_old  ? getenv("KOKKOS_PROFILE_LIBRARY")
                                       : find_tool_since_3_7();
    if (!list)
        return 0;
    char *const path = strndup(list, strcspn(list, ";"));
    void *const tool = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    free(path);
    void (*const init)(int, uint64_t, uint32_t, void *) = dlsym(tool, "kokkosp_init_library");
    void (*const push)(const char *) = dlsym(tool, "kokkosp_push_profile_region");
    init(0, 20211015, 0, NULL);
    struct interface {
        void *functions[32];
    };
    void (*const provide)(uint32_t, uintptr_t, struct interface) =
        dlsym(tool, "kokkosp_provide_tool_programming_interface");
    void (*const scan)(const char *, uint32_t, uint64_t *) =
        dlsym(tool, "kokkosp_begin_parallel_scan");
    if (getenv("TOOL_TAKES_POINTER"))
        provide(1, 0x1234, (struct interface){0});
    if (count > 2)
        scan("scan", 0, &(uint64_t){0});
    push("region");
}
