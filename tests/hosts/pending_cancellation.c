/* NVTX has no cancellation point, so a thread with a request pending must get through all of it. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

static int steps;

static void *run(void *unused) {
    pthread_cancel(pthread_self());
    nvtxRangePushA("starts the recording");
    steps++;
    nvtxRangePop();
    steps++;
    return unused;
}

int main(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_join(thread, NULL);
    nvtxMarkA("afterwards");
    printf("steps: %d\n", steps);
}
