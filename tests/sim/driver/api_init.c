/* The driver's start, with the injection of a tool, and its end. */
#include "tests/sim/driver/api.h"
#include "tests/sim/driver/ledger.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static bool is_forked;

static void on_fork(void) {
    is_forked = true;
}

/* Registered before the tool's own exit handler, so it runs after it. */
static void on_exit_of_process(void) {
    if (is_forked)
        return;
    sim_reach_stage(SIM_STAGE_EXITED);
    sim_lock_model();
    sim_ledger_write();
    sim_unlock_model();
}

static void inject(const char *path) {
    void *library = path && *path ? dlopen(path, RTLD_NOW) : NULL;
    int (*start)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (!start)
        return;
    sim_set_tool_code(SIM_IN_OTHER_CALLBACK);
    start();
    sim_set_tool_code(SIM_OUTSIDE_TOOL);
}

static void initialise(void) {
    pthread_atfork(NULL, NULL, on_fork);
    atexit(on_exit_of_process);
    sim_reach_stage(SIM_STAGE_INJECTING);
    inject(getenv("CUDA_INJECTION64_PATH"));
    if (sim_settings()->devices == 0) /* the real driver, too, injects first */
        return;
    sim_reach_stage(SIM_STAGE_INITIALISED);
    sim_notify_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, NULL, NULL);
}

CUresult sim_check_driver(bool is_synchronisation) {
    return is_forked ? CUDA_ERROR_NOT_INITIALIZED : sim_check_call(is_synchronisation);
}

CUresult cuInit(unsigned int flags) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    sim_check_call(false);
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    pthread_once(&once, initialise);
    return sim_settings()->devices == 0 ? CUDA_ERROR_NO_DEVICE : sim_check_driver(false);
}

CUresult cuDriverGetVersion(int *version) {
    sim_check_call(false);
    *version = sim_settings()->release->driver_version;
    return CUDA_SUCCESS;
}
