/* Forks without exec while another thread is busy. The children use NVTX and run exit handlers. */
#include "tests/hosts/host.h"

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_bool is_done;

/* A leak check in a child can wait for ever on a lock that the other thread held at the fork. */
int __lsan_is_turned_off(void) {
    return 1;
}

static void *annotate(void *unused) {
    for (int i = 0; !is_done; i++) {
        char name[32];
        snprintf(name, sizeof name, "busy %d", i % 1000);
        nvtxMarkA(name);
        usleep(10);
    }
    return unused;
}

int main(void) {
    host_work("before");
    fflush(stdout);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, annotate, NULL) == 0);
    for (int i = 0; i < 10; i++) {
        const pid_t child = fork();
        if (child == 0) {
            nvtxRangePushA("child");
            nvtxRangePop();
            exit(i);
        }
        int status = 0;
        REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                WEXITSTATUS(status) == i);
    }
    is_done = 1;
    pthread_join(thread, NULL);
    host_work("after");
    host_print_state();
}
