/* Exits while other threads are inside the hooks. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <unistd.h>

static void *annotate(void *unused) {
    for (;;) {
        nvtxRangePushA("busy");
        nvtxRangePop();
        usleep(1);
    }
    return unused;
}

int main(void) {
    host_work("main");
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, annotate, NULL) == 0);
        pthread_detach(thread);
    }
    host_print_state();
    usleep(20 * 1000);
    return 3;
}
