#include "tests/sim/driver/engine.h"

#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/link.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { START_DELAY_NS = 20000000, LAUNCH_NS = 2000, THREAD_NS = 2 };

static pthread_mutex_t run_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static struct sim_work *queue, **queue_end = &queue;
static uint32_t last_correlation;
static bool has_worker;
static _Thread_local const struct sim_work *running;

struct sim_work *sim_work_create(const struct sim_work *pattern) {
    const char *label = sim_thread_label();
    const bool is_kernel = pattern->record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    const char *kernel = is_kernel && label ? label : pattern->record.name;
    struct sim_work *work = sim_checked(malloc(sizeof *work));
    *work = *pattern;
    work->argument = sim_checked(calloc(1, pattern->argument_bytes + sizeof(uintptr_t)));
    if (pattern->argument_bytes)
        memcpy(work->argument, pattern->argument, pattern->argument_bytes);
    work->region = sim_checked(strdup(sim_thread_region()));
    work->kernel = sim_checked(strdup(kernel ? kernel : ""));
    work->next = NULL;
    return work;
}

void sim_work_destroy(struct sim_work *work) {
    free(work->argument);
    free(work->region);
    free(work->kernel);
    free(work);
}

struct sim_actor sim_current_actor(void) {
    if (running)
        return (struct sim_actor){running->region, running->kernel, sim_now()};
    return (struct sim_actor){sim_thread_region(), "", sim_now()};
}

int sim_current_processor(void) {
    return running ? (int)running->record.device + 1 : SIM_CPU;
}

static bool has_record(const struct sim_work *work) {
    return work->record.kind != CUPTI_ACTIVITY_KIND_INVALID;
}

static struct sim_work *take(struct sim_work *work) {
    if (work) {
        work->is_taken = true;
        work->record.start = sim_now();
    }
    return work;
}

/* Each device has a default stream of its own, which orders all work on that device. */
static bool is_ordered(const struct sim_record *record, int device, uint32_t stream) {
    if (stream != SIM_DEFAULT_STREAM && record->stream != SIM_DEFAULT_STREAM)
        return record->stream == stream;
    return device == SIM_ALL_DEVICES || (int)record->device == device;
}

/* The oldest work that must end before this can start, or NULL. */
static struct sim_work *blocker_of(const struct sim_work *work) {
    for (struct sim_work *ahead = queue; ahead != work; ahead = ahead->next)
        if (is_ordered(&ahead->record, (int)work->record.device, work->record.stream))
            return ahead;
    return NULL;
}

static bool is_awaited(const struct sim_work *work, int device, uint32_t stream) {
    return stream == SIM_DEFAULT_STREAM ? is_ordered(&work->record, device, stream)
                                        : work->record.stream == stream;
}

/* What is waited for overtakes the rest, so work does not run in launch order. */
static struct sim_work *next_for(int device, uint32_t stream, uint32_t last) {
    struct sim_work *work = queue;
    while (work && !is_awaited(work, device, stream))
        work = work->next;
    if (!work || work->record.correlation > last)
        return NULL;
    for (struct sim_work *blocker; (blocker = blocker_of(work));)
        work = blocker;
    return work;
}

static struct sim_work *companion_of(const struct sim_work *first) {
    if (!first || !sim_settings()->overlaps_kernels || !has_record(first))
        return NULL;
    for (struct sim_work *work = queue; work; work = work->next)
        if (!work->is_taken && has_record(work) && work->record.device == first->record.device &&
            !blocker_of(work))
            return work;
    return NULL;
}

static void run(const struct sim_work *work) {
    if (has_record(work))
        for (size_t i = 0; i < work->argument_bytes / sizeof(uintptr_t); i++)
            work->argument[i] = sim_view_of(work->argument[i], (int)work->record.device + 1);
    running = work;
    work->body(work->argument, work->threads);
    const uint64_t link_ns =
        work->record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? sim_link_end_kernel(work) : 0;
    if (has_record(work)) {
        struct sim_actor actor = {.time = work->record.start + link_ns};
        sim_spend(&actor, LAUNCH_NS + work->threads * THREAD_NS);
        sim_catch_up(&actor);
    }
    running = NULL;
}

static void retire(struct sim_work *work) {
    pthread_mutex_lock(&queue_lock);
    struct sim_work **link = &queue;
    while (*link != work)
        link = &(*link)->next;
    *link = work->next;
    if (!work->next)
        queue_end = link;
    work->record.end = sim_now();
    if (has_record(work) && !work->is_reported)
        sim_send(&work->record);
    pthread_mutex_unlock(&queue_lock);
    sim_work_destroy(work);
}

static bool run_next(int device, uint32_t stream, uint32_t last) {
    pthread_mutex_lock(&run_lock);
    pthread_mutex_lock(&queue_lock);
    struct sim_work *first = take(next_for(device, stream, last));
    struct sim_work *second = take(companion_of(first));
    pthread_mutex_unlock(&queue_lock);
    if (first)
        run(first);
    if (second) {
        run(second);
        retire(second);
    }
    if (first)
        retire(first);
    pthread_mutex_unlock(&run_lock);
    return first != NULL;
}

/* Ends when idle, so that it never keeps a process alive. */
static void *work_in_background(void *unused) {
    for (;;) {
        pthread_mutex_lock(&queue_lock);
        const uint32_t last = last_correlation;
        const bool is_needed = has_worker = queue != NULL;
        pthread_mutex_unlock(&queue_lock);
        if (!is_needed)
            return unused;
        nanosleep(&(struct timespec){.tv_nsec = START_DELAY_NS}, NULL);
        while (sim_stage() != SIM_STAGE_EXITED &&
               run_next(SIM_ALL_DEVICES, SIM_DEFAULT_STREAM, last)) {
        }
    }
}

void sim_enqueue(const struct sim_work *pattern) {
    struct sim_work *work = sim_work_create(pattern);
    pthread_mutex_lock(&queue_lock);
    *queue_end = work;
    queue_end = &work->next;
    if (work->record.correlation > last_correlation)
        last_correlation = work->record.correlation;
    /* Work that started by itself would do so at a moment that depends on the load. */
    if (!has_worker && !sim_clock_is_virtual())
        sim_start_thread(work_in_background);
    has_worker = true;
    pthread_mutex_unlock(&queue_lock);
}

void sim_synchronise(int device, uint32_t stream) {
    pthread_mutex_lock(&queue_lock);
    const uint32_t last = last_correlation;
    pthread_mutex_unlock(&queue_lock);
    while (run_next(device, stream, last)) {
    }
}

uint32_t sim_oldest_unfinished(void) {
    pthread_mutex_lock(&queue_lock);
    const struct sim_work *work = queue;
    while (work && (!has_record(work) || work->is_reported))
        work = work->next;
    const uint32_t correlation = work ? work->record.correlation : UINT32_MAX;
    pthread_mutex_unlock(&queue_lock);
    return correlation;
}

void sim_force_out_unfinished(void) {
    pthread_mutex_lock(&queue_lock);
    for (struct sim_work *work = queue; work; work = work->next) {
        if (has_record(work) && !work->is_reported)
            sim_send(&work->record);
        work->is_reported = true;
    }
    pthread_mutex_unlock(&queue_lock);
}
