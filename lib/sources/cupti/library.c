#include "lib/sources/cupti/library.h"

#include "lib/config/active_options.h"
#include "lib/config/cupti_search.h"
#include "lib/record/facts.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { FIRST_DRIVER_FOR_CUDA_13 = 580 };

struct um_cupti um_cupti;

/* The file behind a loaded soname, whose name often holds the whole version. */
static char *loaded_file(const char *soname) {
    void *const library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    struct link_map *map = NULL;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    return realpath(map->l_name, NULL);
}

static const char *version_in(const char *file) {
    const char *const suffix = file ? strstr(strrchr(file, '/'), ".so.") : NULL;
    return suffix ? suffix + strlen(".so.") : "";
}

static void *search(const char *runtime) {
    char *const driver = loaded_file("libcuda.so.1");
    const long driver_major = strtol(version_in(driver), NULL, 10);
    free(driver);
    const bool prefers_12 = (driver_major > 1 && driver_major < FIRST_DRIVER_FOR_CUDA_13) ||
                            strtol(version_in(runtime), NULL, 10) == 12;
    const char *const sonames[] = {prefers_12 ? "libcupti.so.12" : "libcupti.so.13",
                                   prefers_12 ? "libcupti.so.13" : "libcupti.so.12"};
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT(sonames); i++)
        library = dlopen(sonames[i], RTLD_NOW | RTLD_NOLOAD);
    for (size_t i = 0; !library && i < COUNT(sonames); i++) {
        library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL);
        library = library ? library : um_cupti_open_installed(sonames[i], runtime);
    }
    return library;
}

static void log_runtime_version(const char *runtime) {
    char version[32];
    snprintf(version, sizeof version, "%s", version_in(runtime));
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

bool um_cupti_load(void) {
    char *runtime = loaded_file("libcudart.so.13");
    runtime = runtime ? runtime : loaded_file("libcudart.so.12");
    log_runtime_version(runtime);
    void *const library =
        um_options.cupti ? dlopen(um_options.cupti, RTLD_NOW | RTLD_LOCAL) : search(runtime);
    free(runtime);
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
    char version[16];
    um_cupti.GetVersion(&um_cupti.version);
    snprintf(version, sizeof version, "%u", um_cupti.version);
    um_property(UM_PROPERTY_CUPTI_VERSION, version);
    return true;
}

const char *um_cupti_result_name(CUptiResult result) {
    const char *name = NULL;
    return um_cupti.GetResultString(result, &name) == CUPTI_SUCCESS && name ? name : "unknown";
}

static const char *explain(CUptiResult result) {
    switch ((int)result) {
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED:
        return "this platform has no Unified Memory counters. Try a newer driver and CUPTI, or "
               "sample where pages live with --system-memory";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE:
        return "this GPU has no Unified Memory counters. Use a Pascal or newer GPU";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_NON_P2P_DEVICES:
        return "the visible GPUs lack peer-to-peer access. Show each process one GPU with "
               "CUDA_VISIBLE_DEVICES";
    case CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_WITH_MPS:
        return "the GPU is shared through MPS. Run without MPS";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
        return "this is a virtual GPU. Ask its administrator to enable profiling for it";
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
        return "profiling is restricted to administrators. Ask for the driver option "
               "NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
        return "another tool, such as Nsight, cuda-gdb or PyTorch's profiler, is using CUPTI. Run "
               "without it";
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
        return "confidential computing is on. Use a GPU without it";
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
        return "mining cards cannot be profiled. Use another GPU";
    case UM_ERROR_MIG:
        return "this is a MIG instance. Use a whole GPU";
    case UM_ERROR_SLI:
        return "SLI is on. Turn it off";
    case UM_ERROR_WSL:
        return "this is WSL. Use native Linux";
    default:
        return "CUPTI may not match the driver. Name another with --cupti, and see um-record "
               "--check";
    }
}

void um_cupti_note_refusal(const char *action, CUptiResult result) {
    um_note_and_warn(UM_NOTE_COUNTERS_UNAVAILABLE,
                     "No migrations are recorded, as CUPTI refused to %s (error %d): %s.", action,
                     result, explain(result));
}
