/* A C main with a C++ library, as Python has: a libunwind in the global scope breaks all of this.
 */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

static void (*in_cxx_frame)(const char *name, void (*body)(void));
static sem_t is_ready;

static void exit_thread(void) {
    host_calls("pthread_exit");
    pthread_exit(NULL);
}

static void await_cancellation(void) {
    host_calls("cancel");
    sem_post(&is_ready);
    for (;;)
        pause();
}

static void *run(void *body) {
    in_cxx_frame(body == exit_thread ? "pthread_exit" : "cancel", body);
    return NULL;
}

int main(int count, char **arguments) {
    REQUIRE(count == 2);
    host_work("main");
    void *const library = dlopen(arguments[1], RTLD_NOW);
    REQUIRE(library);
    in_cxx_frame = dlsym(library, "in_cxx_frame");
    void (*const throw_in_call_once)(void (*)(const char *)) = dlsym(library, "throw_in_call_once");
    sem_init(&is_ready, 0, 0);

    pthread_t thread;
    void *result = NULL;
    REQUIRE(pthread_create(&thread, NULL, run, exit_thread) == 0);
    pthread_join(thread, NULL);
    REQUIRE(pthread_create(&thread, NULL, run, await_cancellation) == 0);
    sem_wait(&is_ready);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    REQUIRE(result == PTHREAD_CANCELED);
    throw_in_call_once(host_calls);
    host_print_state();
}
