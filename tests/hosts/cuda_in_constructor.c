/* A plugin's constructor starts CUDA while another thread, which was first to call the collector,
 * waits for the loader's lock. */
#include "tests/hosts/host.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <unistd.h>

static void (*start_tool)(int order, uint64_t version, uint32_t count, void *devices);
static pthread_t other;

static void *annotate(void *unused) {
    start_tool(0, 0, 0, NULL);
    return unused;
}

void while_loading(void) {
    REQUIRE(pthread_create(&other, NULL, annotate, NULL) == 0);
    usleep(300 * 1000);
    host_work("constructor");
}

int main(int count, char **arguments) {
    start_tool = dlsym(RTLD_DEFAULT, "kokkosp_init_library");
    REQUIRE(count == 2 && start_tool && dlopen(arguments[1], RTLD_NOW));
    pthread_join(other, NULL);
}
