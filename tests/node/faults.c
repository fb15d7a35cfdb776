/* CPU faults whose stacks are sampled, built without frame pointers. Tests find the lines by their
 * comments. */
#include "tests/node/host.h"
#include "tests/sim/sim.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEEP_CALL __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum { CROWD = 40, SHORT_LIVES = 5, BURST_PAGES = 4096, EARLY_PAGES = 8, FLOOD_PAGES = 8192 };

static volatile size_t copy_bytes = 256;
static pthread_barrier_t go;
static char *shared_data;

static char *managed_on_gpu(void) {
    char *data;
    REQUIRE(cudaMallocManaged((void **)&data, 2 * MIB, cudaMemAttachGlobal) == cudaSuccess);
    REQUIRE(cudaSimTouch(data, 2 * MIB, 0) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
    await_empty_rings();
    return data;
}

KEEP_CALL static void pack(const char *data) {
    char copy[256];
    memcpy(copy, data, copy_bytes); /* in-pack */
    KEEP(copy);
}

KEEP_CALL static void exchange(const char *data) {
    pack(data); /* in-exchange */
    KEEP(data);
}

static void *early_worker(void *is_chosen) {
    pthread_barrier_wait(&go);
    char copy[256];
    if (is_chosen) {
        await_empty_rings();
        memcpy(copy, shared_data, copy_bytes); /* early-thread */
    }
    KEEP(copy);
    return NULL;
}

static void *late_worker(void *data) {
    char copy[256];
    memcpy(copy, data, copy_bytes); /* late-thread */
    KEEP(copy);
    return NULL;
}

static void copy_on_threads(int early_count) {
    pthread_t early[CROWD], late;
    pthread_barrier_init(&go, NULL, early_count + 1);
    for (int i = 0; i < early_count; i++)
        REQUIRE(pthread_create(&early[i], NULL, early_worker, i == 0 ? &go : NULL) == 0);
    shared_data = managed_on_gpu();
    pthread_barrier_wait(&go);
    for (int i = 0; i < early_count; i++)
        pthread_join(early[i], NULL);
    REQUIRE(pthread_create(&late, NULL, late_worker, managed_on_gpu()) == 0);
    pthread_join(late, NULL);
    exchange(managed_on_gpu()); /* in-main */
}

static void copy_in_loaded_library(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    int (*copy)(const char *, size_t) = library ? dlsym(library, "copy_in_library") : NULL;
    REQUIRE(copy);
    copy(managed_on_gpu(), copy_bytes);
}

static void live_shortly(void) {
    for (int i = 0; i < SHORT_LIVES; i++) {
        char *data = managed_on_gpu();
        exchange(data);
        cudaFree(data);
    }
}

static char *map_small_pages(size_t bytes) {
    char *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(data != MAP_FAILED);
    madvise(data, bytes, MADV_NOHUGEPAGE);
    return data;
}

KEEP_CALL static void touch(volatile char *data, size_t pages) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; i < pages; i++)
        data[i * page] = 1; /* first-touch */
}

/* Only the first block is tracked, alive and in this process when CUDA starts. */
static void touch_before_cuda(void) {
    char *kept = TELL("kept", map_small_pages(4 * MIB), 4 * MIB);
    char *freed = map_small_pages(4 * MIB);
    char *const blocks[] = {kept, freed, map_small_pages(MIB - 1)};
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) {
        await_empty_rings();
        touch(blocks[i], EARLY_PAGES);
    }
    munmap(freed, 4 * MIB);
    if (fork() == 0) {
        touch(kept + 2 * MIB, EARLY_PAGES);
        _exit(0);
    }
    wait(NULL);
    start_cuda();
}

static void burst(void) {
    const size_t bytes = BURST_PAGES * (size_t)sysconf(_SC_PAGESIZE);
    start_cuda();
    touch(TELL("burst", map_small_pages(bytes), bytes), BURST_PAGES);
}

KEEP_CALL static void send_halo(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes); /* in-send */
    KEEP(to);
}

KEEP_CALL static void write_output(char *to, const char *from, size_t bytes) {
    memcpy(to, from, bytes); /* in-write */
    KEEP(from);
    KEEP(to);
}

static void flood(void) {
    const size_t bytes = FLOOD_PAGES * (size_t)sysconf(_SC_PAGESIZE);
    char *data = map_small_pages(bytes);
    touch(data, FLOOD_PAGES);
    munmap(data, bytes);
}

/* Two callers take turns on the same pages, and the second always follows a flood. */
static void copy_after_floods(void) {
    static char copy[MIB];
    memset(copy, 1, sizeof copy);
    char *data = managed_on_gpu();
    for (int step = 0; step < 2; step++) {
        flood();
        REQUIRE(cudaSimTouch(data, MIB, 0) == cudaSuccess);
        REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
        send_halo(copy, data, MIB);
        REQUIRE(cudaSimTouch(data, MIB, 0) == cudaSuccess);
        REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
        flood();
        write_output(copy, data, MIB);
    }
}

static void *poll_network(void *unused) {
    nvtxRangePushA("poll_network");
    pthread_barrier_wait(&go);
    pthread_barrier_wait(&go);
    nvtxRangePop();
    return unused;
}

/* The thread that was last active is not the one that faults. */
static void copy_beside_another_thread(void) {
    pthread_t other;
    pthread_barrier_init(&go, NULL, 2);
    const char *data = managed_on_gpu();
    nvtxRangePushA("write_output");
    REQUIRE(pthread_create(&other, NULL, poll_network, NULL) == 0);
    pthread_barrier_wait(&go);
    pack(data);
    pthread_barrier_wait(&go);
    pthread_join(other, NULL);
    nvtxRangePop();
}

static void show_files(void) {
    managed_on_gpu();
    char command[128];
    snprintf(command, sizeof command, "ls -l /proc/%d/fd; cat /proc/%d/maps /proc/%d/status",
             getpid(), getpid(), getpid());
    REQUIRE(system(command) == 0);
}

static void end_main_thread(void) {
    touch(map_small_pages(4 * MIB), 1);
    puts("done");
    pthread_exit(NULL);
}

int main(int count, char **arguments) {
    REQUIRE(count > 1);
    const char *scenario = arguments[1];
    if (strcmp(scenario, "threads") == 0) {
        copy_on_threads(1);
        copy_in_loaded_library(arguments[2]);
    } else if (strcmp(scenario, "crowd") == 0) {
        copy_on_threads(CROWD);
    } else if (strcmp(scenario, "short-lived") == 0) {
        live_shortly();
    } else if (strcmp(scenario, "before-cuda") == 0) {
        touch_before_cuda();
    } else if (strcmp(scenario, "burst") == 0) {
        burst();
    } else if (strcmp(scenario, "floods") == 0) {
        copy_after_floods();
    } else if (strcmp(scenario, "regions") == 0) {
        copy_beside_another_thread();
    } else if (strcmp(scenario, "files") == 0) {
        show_files();
    } else {
        end_main_thread();
    }
    return 0;
}
