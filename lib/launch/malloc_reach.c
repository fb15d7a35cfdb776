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
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DRIVER_PATIENCE_MS = 10000 };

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

/* The answer comes through a pipe, as an exit status is lost where SIGCHLD is ignored. */
static bool ask_driver(void) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    const pid_t child = fork();
    if (child == 0) {
        const int answer = fcntl(ends[1], F_DUPFD, STDERR_FILENO + 1);
        const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        dup2(nowhere, STDOUT_FILENO); /* a stub of the driver prints a warning */
        dup2(nowhere, STDERR_FILENO);
        _exit(driver_says_so() && write(answer, "y", 1) != 1);
    }
    close(ends[1]);
    char answer = 0;
    const bool has_answered =
        poll(&(struct pollfd){.fd = ends[0], .events = POLLIN}, 1, DRIVER_PATIENCE_MS) == 1;
    const bool reaches = has_answered && read(ends[0], &answer, 1) == 1;
    close(ends[0]);
    if (child > 0 && !has_answered)
        kill(child, SIGKILL);
    while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return reaches;
}

bool um_gpu_reaches_malloc(void) {
    const char *const addressing = um_platform_addressing("");
    return addressing ? strcmp(addressing, "none") != 0 : ask_driver();
}
