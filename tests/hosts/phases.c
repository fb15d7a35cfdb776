/* Does what its arguments say, in order, for the tests of windows. Arrays are single letters. */
#include "tests/hosts/host.h"
#include "tests/sim/sim.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { BYTES = 2 << 20, PATIENCE_MS = 30 * 1000, POLL_MS = 2, WAITED_NS = 100 * 1000 * 1000 };

static char *arrays[128];
static nvtxRangeId_t range;
static cudaStream_t stream;

static char *array(const char *name) {
    char **const data = &arrays[*name & 127];
    if (!*data) {
        REQUIRE(cudaMallocManaged((void **)data, BYTES, cudaMemAttachGlobal) == cudaSuccess);
        nvtxResourceAttributes_t resource = {.version = NVTX_VERSION,
                                             .size = sizeof resource,
                                             .identifierType = NVTX_RESOURCE_TYPE_GENERIC_POINTER,
                                             .identifier.pValue = *data,
                                             .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                             .message.ascii = name};
        nvtxDomainResourceCreate(NULL, &resource);
    }
    return *data;
}

static void *symbol(const char *library, const char *name) {
    void *const found = dlsym(dlopen(library, RTLD_NOW), name);
    REQUIRE(found);
    return found;
}

static void await_counters(bool are_on) {
    bool (*const counters_are_on)(void) = symbol("libcupti.so.13", "sim_counters_are_on");
    for (int waited_ms = 0; counters_are_on() != are_on; waited_ms += POLL_MS) {
        REQUIRE(waited_ms < PATIENCE_MS);
        usleep(POLL_MS * 1000);
    }
    sim_pause(WAITED_NS);
}

static void *kokkos_hook(const char *name) {
    return symbol(getenv("CUDA_INJECTION64_PATH"), name);
}

static void *perform_all(void *words);

static void in_thread(char *script) {
    char *words[32] = {0};
    for (size_t i = 0; i + 1 < sizeof words / sizeof *words; i++)
        words[i] = strsep(&script, ",");
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, perform_all, words) == 0);
    pthread_join(thread, NULL);
}

static bool annotate(const char *verb, const char *object) {
    if (strcmp(verb, "push") == 0)
        nvtxRangePushA(object);
    else if (strcmp(verb, "pop") == 0)
        nvtxRangePop();
    else if (strcmp(verb, "start") == 0)
        range = nvtxRangeStartA(object);
    else if (strcmp(verb, "end") == 0)
        nvtxRangeEnd(range);
    else if (strcmp(verb, "kokkos-init") == 0)
        ((void (*)(int, uint64_t, uint32_t, void *))kokkos_hook("kokkosp_init_library"))(0, 0, 0,
                                                                                         NULL);
    else if (strcmp(verb, "kokkos-push") == 0)
        ((void (*)(const char *))kokkos_hook("kokkosp_push_profile_region"))(object);
    else if (strcmp(verb, "kokkos-pop") == 0)
        ((void (*)(void))kokkos_hook("kokkosp_pop_profile_region"))();
    else if (strcmp(verb, "profiler") == 0)
        REQUIRE((strcmp(object, "on") == 0 ? cudaProfilerStart : cudaProfilerStop)() == 0);
    else
        return false;
    return true;
}

static void perform(const char *verb, char *object) {
    const struct cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    if (strcmp(verb, "host") == 0)
        memset(array(object), 1, BYTES);
    else if (strcmp(verb, "launch") == 0)
        REQUIRE(cudaSimTouch(array(object), BYTES, stream) == cudaSuccess);
    else if (strcmp(verb, "prefetch") == 0)
        REQUIRE(cudaMemPrefetchAsync(array(object), BYTES, gpu, 0, stream) == cudaSuccess);
    else if (strcmp(verb, "sync") == 0)
        REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    else if (strcmp(verb, "new-stream") == 0)
        REQUIRE(cudaStreamCreate(&stream) == cudaSuccess);
    else if (strcmp(verb, "pass-seconds") == 0) /* on the virtual clock */
        sim_pause(strtoull(object, NULL, 10) * 1000000000);
    else if (strcmp(verb, "sleep-ms") == 0)
        usleep((useconds_t)strtoul(object, NULL, 10) * 1000);
    else if (strcmp(verb, "await") == 0)
        await_counters(strcmp(object, "on") == 0);
    else if (strcmp(verb, "await-file") == 0)
        host_wait_for(object);
    else if (strcmp(verb, "thread") == 0)
        in_thread(object);
    else
        REQUIRE(annotate(verb, object));
}

static void *perform_all(void *words) {
    for (char **word = words; *word; word++) {
        char *const colon = strchrnul(*word, ':');
        char *const object = *colon ? colon + 1 : colon;
        *colon = '\0';
        perform(*word, object);
    }
    return NULL;
}

int main(int count, char **words) {
    (void)count;
    perform_all(words + 1);
}
