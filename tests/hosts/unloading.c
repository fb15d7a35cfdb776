/* Loads and unloads two plugins, which get the same address, while another thread takes stacks. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

enum { ROUNDS = 10, CALLS = 4 };

static atomic_bool is_done;

/* Ever new stacks, so that it really unwinds. */
__attribute__((noinline)) static void descend(unsigned depth) {
    if (depth > 0)
        descend(depth - 1);
    else
        host_calls("background");
    __asm__ volatile("");
}

static void *keep_unwinding(void *unused) {
    for (unsigned depth = 0; !is_done; depth++)
        descend(depth % 100);
    return unused;
}

int main(int count, char **arguments) {
    REQUIRE(count == 3);
    host_work("main");
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, keep_unwinding, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++) {
        void *const library = dlopen(arguments[1 + round % 2], RTLD_NOW);
        REQUIRE(library);
        void (*const run)(void (*)(const char *)) = dlsym(library, "plugin_run");
        for (int call = 0; call < CALLS; call++)
            run(host_calls);
        REQUIRE(dlclose(library) == 0);
    }
    is_done = 1;
    pthread_join(thread, NULL);
    host_print_state();
}
