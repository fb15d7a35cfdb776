#include "lib/sources/cupti/library.h"

#include "lib/config/active_options.h"
#include "lib/config/cupti_search.h"
#include "lib/record/meta.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct um_cupti um_cupti;

static bool open_copy(const char *name, void *library) {
    return !(*(void **)library = dlopen(name, RTLD_NOW | RTLD_LOCAL));
}

static void log_runtime_version(void) {
    char *const runtime = um_loaded_runtime();
    char version[32];
    snprintf(version, sizeof version, "%s", um_library_version(runtime));
    free(runtime);
    char *const minor = strchr(version, '.');
    if (minor)
        minor[1 + strcspn(minor + 1, ".")] = '\0';
    if (*version)
        um_property(UM_PROPERTY_CUDA_VERSION, version);
}

static bool bind(void *library) {
    bool is_bound = true;
#define BIND(name) is_bound = is_bound && (um_cupti.name = dlsym(library, "cupti" #name));
    UM_CUPTI_FUNCTIONS(BIND)
    return is_bound;
}

static void log_copy(void *library) {
    char version[16];
    um_cupti.GetVersion(&um_cupti.version);
    snprintf(version, sizeof version, "%u", um_cupti.version);
    um_property(UM_PROPERTY_CUPTI_VERSION, version);
    struct link_map *map = NULL;
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        um_property(UM_PROPERTY_CUPTI_PATH, map->l_name);
}

bool um_cupti_load(void) {
    log_runtime_version();
    void *library = NULL;
    if (um_options.cupti)
        open_copy(um_options.cupti, &library);
    else
        um_cupti_search(open_copy, &library);
    const bool is_loaded = library && bind(library);
    const char *const error = dlerror();
    if (!is_loaded) {
        um_note_and_warn(UM_NOTE_COUNTERS_UNAVAILABLE,
                         "CUPTI could not be loaded (%s). Name the toolkit's libcupti.so with "
                         "--cupti or UMPROF_CUPTI, or add its folder to LD_LIBRARY_PATH.",
                         error && (library || um_options.cupti)
                             ? error
                             : "found neither libcupti.so.13 nor libcupti.so.12");
        return false;
    }
    um_cupti.SetThreadIdType = dlsym(library, "cuptiSetThreadIdType");
    dlerror();
    log_copy(library);
    return true;
}

const char *um_cupti_result_name(CUptiResult result) {
    const char *name = NULL;
    return um_cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "unknown";
}
