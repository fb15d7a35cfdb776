/* As Python's multiprocessing does: the parent only annotates, and the child starts CUDA. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExt.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    const nvtxEventAttributes_t mark = {
        .version = NVTX_VERSION,
        .size = sizeof mark,
        .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
        .message.registered = nvtxDomainRegisterStringA(NULL, "registered in the parent"),
    };
    nvtxMarkEx(&mark);
    const pid_t child = fork();
    if (child == 0) {
        host_work("child");
        nvtxMarkEx(&mark);
        host_print_state();
        return 0;
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    printf("child: %d\n", status);
}
