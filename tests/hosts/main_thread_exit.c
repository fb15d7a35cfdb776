/* The process ends only when its last thread does, so the collector's must not outstay it. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>

static void *run(void *unused) {
    nvtxMarkA("last thread");
    puts("last thread");
    return unused;
}

int main(void) {
    nvtxMarkA("main");
    pthread_t thread;
    pthread_create(&thread, NULL, run, NULL);
    pthread_detach(thread);
    pthread_exit(NULL);
}
