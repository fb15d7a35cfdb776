/* The loops that collector.py times, with and without a tool. It prints two figures in CPU
 * nanoseconds for each step: the calling thread's (the median burst) and all other threads'. */
#include "tests/bench/collector_cupti.h"
#include "tests/bench/collector_scans.h"

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    DEPTH = 20,
    SITES = 256,
    BURSTS = 31,
    STEPS = 20 * 1000,
    PAUSE_US = 15 * 1000, /* lets the writer keep up: a dropped event would be too cheap */
    RECORD_BYTES = 104,
    RECORD_SECONDS = 3,
    TOUCHED_BYTES = 16 << 20,
};

#define FRAME __attribute__((noinline)) static
#define NO_TAIL_CALL(tag) __asm__ volatile("" : : "i"(tag) : "memory")

static void (*step)(void);
static void (*push_region)(const char *), (*pop_region)(void);

static double seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void step_malloc(void) {
    void *volatile block = malloc(64);
    free(block);
}

static void step_allocate(void) {
    CUdeviceptr address = 0x7f0000000000;
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
                  &(cuMemAllocManaged_params){&address, 4096, 1});
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, &(cuMemFree_v2_params){address});
}

static void step_launch(void) {
    stand_in_call(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, &(cuLaunchKernel_params){0});
}

static void branch(unsigned path);

FRAME void left(unsigned path) {
    branch(path);
    NO_TAIL_CALL(1);
}

FRAME void right(unsigned path) {
    branch(path);
    NO_TAIL_CALL(2);
}

static void branch(unsigned path) {
    if (path == 1)
        step_launch();
    else
        (path & 1 ? left : right)(path >> 1);
}

/* The worst case for remembering stacks: all have one depth. */
static void step_launch_sites(void) {
    static unsigned site;
    branch(SITES + site++ % SITES);
}

static void step_clock(void) {
    uint64_t time;
    cuptiGetTimestamp(&time);
    cuptiGetTimestamp(&time);
}

static void step_nvtx(void) {
    nvtxRangePushA("exchange_halo");
    nvtxRangePop();
}

static void step_kokkos(void) {
    if (push_region) {
        push_region("exchange_halo");
        pop_region();
    }
}

FRAME double time_burst(int depth) {
    if (depth > 1) {
        const double result = time_burst(depth - 1);
        NO_TAIL_CALL(0);
        return result;
    }
    const double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < STEPS; i++)
        step();
    return (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / STEPS;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct timing {
    double median_ns, thread_seconds;
};

static pthread_barrier_t together;

static void *time_bursts(void *result) {
    double bursts[BURSTS];
    const double start = seconds(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < BURSTS; i++) {
        usleep(PAUSE_US);
        pthread_barrier_wait(&together);
        bursts[i] = time_burst(DEPTH);
    }
    qsort(bursts, BURSTS, sizeof *bursts, compare);
    *(struct timing *)result =
        (struct timing){bursts[BURSTS / 2], seconds(CLOCK_THREAD_CPUTIME_ID) - start};
    return NULL;
}

static void time_steps(unsigned threads) {
    struct timing first, second = {0};
    pthread_t thread;
    const double start = seconds(CLOCK_PROCESS_CPUTIME_ID);
    pthread_barrier_init(&together, NULL, threads);
    if (threads == 2)
        pthread_create(&thread, NULL, time_bursts, &second);
    time_bursts(&first);
    if (threads == 2)
        pthread_join(thread, NULL);
    const double others =
        seconds(CLOCK_PROCESS_CPUTIME_ID) - start - first.thread_seconds - second.thread_seconds;
    printf("%f %f\n", first.median_ns > second.median_ns ? first.median_ns : second.median_ns,
           others * 1e9 / BURSTS / STEPS / threads);
}

/* Scattered over 4 GiB, a little out of order, and harder to compress than real records. */
static void fill_record(void *record) {
    static uint64_t random = 1, time = 1;
    random = random * 6364136223846793005 + 1442695040888963407;
    time += 200;
    const uint64_t start = time + (random >> 54);
    *(CUpti_ActivityUnifiedMemoryCounter2 *)record = (CUpti_ActivityUnifiedMemoryCounter2){
        .kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER,
        .counterKind = 1 + (random >> 20 & 3),
        .value = 4096 << (random >> 24 & 7),
        .start = start,
        .end = start + (random >> 40 & 4095),
        .address = 0x7f0000000000 + (random >> 16 & 0xfffff000),
        .flags = 2};
}

static void deliver_records(double per_second) {
    const double start = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    double count = 0;
    while (count < per_second * RECORD_SECONDS) {
        count += (double)stand_in_deliver(fill_record, RECORD_BYTES, SIZE_MAX);
        const double ahead = count / per_second - (seconds(CLOCK_MONOTONIC) - start);
        if (ahead > 0)
            usleep((unsigned)(ahead * 1e6));
    }
    printf("%f %f\n", count / (seconds(CLOCK_MONOTONIC) - start),
           (seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) * 1e9 / count);
}

static double resident_kib(void) {
    char text[128] = "";
    FILE *const file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(text, sizeof text, file) || fclose(file) != 0)
        abort();
    return strtod(strchr(text, ' '), NULL) * (double)sysconf(_SC_PAGESIZE) / 1024;
}

/* Fills its queue's chunk, has many stacks, and stays alive. */
static void *work_and_stay(void *unused) {
    for (unsigned i = 0; i < 400; i++) {
        step_allocate();
        branch(16 + i % 16);
        step_nvtx();
    }
    pthread_barrier_wait(&together);
    pause();
    return unused;
}

/* The first threads also pay for what the process needs only once. */
static void measure_threads(unsigned count) {
    double before = 0;
    pthread_barrier_init(&together, NULL, 2);
    for (unsigned i = 0; i < 2 * count; i++) {
        pthread_t thread;
        before = i == count ? resident_kib() : before;
        pthread_create(&thread, NULL, work_and_stay, NULL);
        pthread_barrier_wait(&together);
        usleep(PAUSE_US / 10);
    }
    printf("%f\n", (resident_kib() - before) / count);
}

/* Has managed memory and has launched a kernel, so that the default sampling is at its busiest. */
static void touch_memory(unsigned mebibytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const double start = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
    step_allocate();
    step_launch();
    for (size_t done = 0; done < (size_t)mebibytes << 20; done += TOUCHED_BYTES) {
        char *const data =
            mmap(NULL, TOUCHED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED)
            abort();
        madvise(data, TOUCHED_BYTES, MADV_NOHUGEPAGE);
        for (size_t at = 0; at < TOUCHED_BYTES; at += page)
            ((volatile char *)data)[at] = 1;
        munmap(data, TOUCHED_BYTES);
    }
    printf("%f %f\n", seconds(CLOCK_MONOTONIC) - start, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
}

/* LOOP THREADS; or "records" and a rate, which prints the rate reached and CPU ns for a record; or
 * "threads" and a number, which prints the KiB that each takes; or "touch" and MiB, which prints
 * the seconds of wall and CPU time. */
int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*step)(void);
    } loops[] = {{"malloc", step_malloc},
                 {"clock", step_clock},
                 {"allocate", step_allocate},
                 {"launch", step_launch},
                 {"launch_sites", step_launch_sites},
                 {"scan", step_scan},
                 {"scan_full", step_scan_full},
                 {"scan_new", step_scan_new},
                 {"nvtx", step_nvtx},
                 {"kokkos", step_kokkos}};
    if (count != 3)
        return 2;
    stand_in_start();
    push_region = dlsym(RTLD_DEFAULT, "kokkosp_push_profile_region");
    pop_region = dlsym(RTLD_DEFAULT, "kokkosp_pop_profile_region");
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
        step = strcmp(arguments[1], loops[i].name) == 0 ? loops[i].step : step;
    if (strncmp(arguments[1], "scan", strlen("scan")) == 0)
        prepare_scans();
    if (step)
        time_steps(strtoul(arguments[2], NULL, 10));
    else if (strcmp(arguments[1], "threads") == 0)
        measure_threads(strtoul(arguments[2], NULL, 10));
    else if (strcmp(arguments[1], "touch") == 0)
        touch_memory(strtoul(arguments[2], NULL, 10));
    else
        deliver_records(strtod(arguments[2], NULL));
}
