#include "tests/hosts/host.h"

#include "tests/sim/sim.h"

#include <dlfcn.h>
#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

char *host_allocate(void) {
    void *data = NULL;
    REQUIRE(cudaMallocManaged(&data, HOST_BYTES, cudaMemAttachGlobal) == cudaSuccess);
    return data;
}

void host_work(const char *name) {
    nvtxRangePushA(name);
    char *const data = host_allocate();
    memset(data, 1, HOST_BYTES);
    REQUIRE(cudaSimTouch(data, HOST_BYTES, 0) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    printf("%s: %d\n", name, data[0]);
    REQUIRE(cudaFree(data) == cudaSuccess);
    nvtxRangePop();
}

void host_calls(const char *name) {
    nvtxRangePushA(name);
    char *const data = host_allocate();
    REQUIRE(cudaSimTouch(data, 1, 0) == cudaSuccess);
    REQUIRE(cudaFree(data) == cudaSuccess);
    nvtxRangePop();
}

static void print_errno(void) {
    errno = EDOM;
    nvtxMarkA("a name that is new");
    nvtxMarkW(L"a wide name");
    nvtxNameOsThreadA(1, "a thread");
    printf("errno after NVTX: %d\n", errno);
    void *data = NULL;
    errno = EDOM;
    cudaMallocManaged(&data, 1, cudaMemAttachGlobal);
    cudaFree(data);
    printf("errno after CUDA: %d\n", errno);
}

static void print_signals(void) {
    sigset_t blocked, pending;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    sigpending(&pending);
    printf("signals: ");
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        putchar(action.sa_handler == SIG_DFL ? '.' : action.sa_handler == SIG_IGN ? 'i' : 'h');
        printf("%s%s", sigismember(&blocked, number) ? "b" : "",
               sigismember(&pending, number) ? "p" : "");
    }
    putchar('\n');
}

void host_print_state(void) {
    printf("dlerror: %s\n", dlerror() ? "set" : "none");
    print_errno();
    print_signals();
    int numbers[8];
    printf("free descriptors:");
    for (size_t i = 0; i < 8; i++)
        printf(" %d", numbers[i] = dup(STDOUT_FILENO));
    for (size_t i = 0; i < 8; i++)
        close(numbers[i]);
    putchar('\n');
    fflush(stdout);
}

void host_wait_for(const char *path) {
    fflush(stdout);
    for (int waited_ms = 0; access(path, F_OK) != 0; waited_ms += 5) {
        REQUIRE(waited_ms < 100 * 1000);
        usleep(5000);
    }
}
