/* A user's own C code, between and below Python frames. */
#include "tests/sim/sim.h"

#include <pthread.h>

void extension_allocate(size_t bytes) {
    void *data;
    cudaMallocManaged(&data, bytes, cudaMemAttachGlobal); /* in C */
}

void extension_call(void (*callback)(void)) {
    callback(); /* back to Python */
}

static void *allocate_on_thread(void *bytes) {
    extension_allocate((size_t)bytes);
    return NULL;
}

void extension_allocate_on_new_thread(size_t bytes) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate_on_thread, (void *)bytes) == 0)
        pthread_join(thread, NULL);
}

static void increment(void *argument, size_t threads) {
    (void)threads;
    ++**(char **)argument;
}

const struct sim_kernel extension_kernel = {"increment", increment, sizeof(char *)};
