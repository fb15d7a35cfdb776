/* The process as it stands at the current event. Every handler works on this. */
#ifndef UM_ATTRIBUTE_SCENE_H
#define UM_ATTRIBUTE_SCENE_H

#include "analyze/attribute/event_window.h"
#include "analyze/attribute/losses.h"
#include "analyze/attribute/operations.h"
#include "analyze/attribute/passed.h"
#include "analyze/cost/stalls.h"
#include "analyze/owners/device_memory.h"
#include "analyze/owners/owners.h"

/* What the events so far show of the log's coverage. */
struct sightings {
    struct losses losses;
    uint32_t counters;
    uint64_t first_gpu_work; /* 0 before it */
    uint64_t last_faulting_kernel;
    uint64_t ambiguous_bytes;
    uint64_t faults_before_allocation;
    uint64_t unscanned_kernels;              /* that began while much host memory was in reach */
    uint64_t scanned_until, unscanned_until; /* the latest ends of such kernels */
    uint64_t mapped_bytes;                   /* so far */
    bool has_ambiguous_events, has_guessed_threads;
    bool has_unscanned_copy;
    bool has_passed_malloc_memory; /* on a machine that is not coherent */
};

struct scene {
    struct catalog catalog;
    struct event_window window;
    struct accounts accounts;
    struct allocation_map allocations;
    struct owners owners;
    struct device_memory device_memory;
    struct regions regions;
    struct operations operations;
    struct passed passed;
    struct stalls stalls;
    struct waits waits;
    struct sightings seen;
    uint64_t page_version; /* changes between any two host events where pages may have moved */
    /* A streak is a run of the driver's records with no other event among them, and no edge of the
     * time filter. The host's regions and arrays stay as they are during one. */
    uint64_t streak;       /* counts them, from 1 */
    uint64_t steady_until; /* when this one ends */
};

static inline uint64_t page_size_of(const struct scene *scene) {
    return scene->catalog.process_values.page_size;
}

static inline uint64_t page_of(const struct scene *scene, uint64_t address) {
    return address & ~(page_size_of(scene) - 1);
}

/* How many kernels have begun. */
static inline uint64_t step_of(const struct scene *scene) {
    return scene->catalog.process_values.kernels;
}

static inline void count_faulting_kernel(struct scene *scene) {
    scene->catalog.process_values.faulting_kernels +=
        scene->seen.last_faulting_kernel != step_of(scene);
    scene->seen.last_faulting_kernel = step_of(scene);
}

static inline void count_seen(struct scene *scene, const struct instance *owner,
                              enum um_counter kind) {
    scene->seen.counters |= 1U << kind;
    if (owner->kind == KIND_SYSTEM)
        scene->accounts.seen_in_system_memory |= 1U << kind;
}

#endif
