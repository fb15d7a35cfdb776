/* The driver's files answer at no cost. Some containers hide them, and there the driver is asked.
 * That happens in a child, since this process becomes the program and CUDA must not have started.
 */
#include "lib/launch/malloc_reach.h"

#include "lib/base/platform.h"
#include "lib/config/environment.h"

#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DRIVER_PATIENCE_SECONDS = 10 };

static bool driver_says_so(void) {
    unsetenv(UM_CUDA_VARIABLE);
    void *const driver = dlopen("libcuda.so.1", RTLD_LAZY);
    __typeof__(cuInit) *const init = driver ? dlsym(driver, "cuInit") : NULL;
    __typeof__(cuDeviceGetAttribute) *const ask =
        driver ? dlsym(driver, "cuDeviceGetAttribute") : NULL;
    int value = 0;
    return init && ask && init(0) == CUDA_SUCCESS &&
           ask(&value, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, 0) == CUDA_SUCCESS && value;
}

/* A stub of the driver prints a warning. */
static _Noreturn void exit_with_answer(void) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    _exit(driver_says_so() ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool ends_well(pid_t child) {
    int status = 0;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child && status == 0;
}

/* A child that is cloned with no exit signal leaves the program no SIGCHLD. The C library does not
 * know of such a clone, so the driver runs in its child, which ends with it if the driver hangs. */
static bool ask_driver(void) {
    const pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child != 0)
        return ends_well(child);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGALRM, SIG_DFL);
    alarm(DRIVER_PATIENCE_SECONDS);
    const pid_t asker = fork();
    if (asker == 0)
        exit_with_answer();
    _exit(ends_well(asker) ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool um_gpu_reaches_malloc(void) {
    const char *const addressing = um_platform_addressing("");
    return addressing ? strcmp(addressing, "none") != 0 : ask_driver();
}
