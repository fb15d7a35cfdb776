#include "analyze/findings/setting.h"

#include "analyze/base/strings.h"

#include <stdlib.h>

enum { FIRST_CUPTI_WITH_NUMA = 22, FIRST_CUDA_WITH_CDMM = 13 };

static unsigned long number_property(const struct profile *profile, const char *key) {
    return strtoul(or_empty(profile_setting(profile, TABLE_PROPERTIES, key)), NULL, 10);
}

/* The host cannot map the GPU's memory where the driver manages that (CDMM), and it is then no NUMA
 * node. An import does not say, but older drivers have no such mode. */
static enum answer host_maps_gpu(const struct profile *profile, const struct run *run) {
    const char *const mode = profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_COHERENT_MODE);
    if (!run->is_coherent || strcmp(or_empty(mode), "driver") == 0)
        return ANSWER_NO;
    if (run->origins & ~(1U << UM_ORIGIN_COLLECTOR)) {
        const unsigned long driver = number_property(profile, UM_PROPERTY_DRIVER_CUDA);
        return driver > 0 && driver < FIRST_CUDA_WITH_CDMM ? ANSWER_YES : ANSWER_MAYBE;
    }
    const bool would_know_node =
        number_property(profile, UM_PROPERTY_CUPTI_VERSION) >= FIRST_CUPTI_WITH_NUMA;
    return would_know_node && !run->has_gpu_node ? ANSWER_NO : ANSWER_YES;
}

static uint64_t key_of_kernel(const struct fact_key *key) {
    return (uint64_t)key->kernel << 32 | key->stack;
}

enum fit kernel_fit(const struct run_setting *setting, const struct fact_key *key) {
    const uint64_t seen = map_get(&setting->misfits, key_of_kernel(key)).number;
    return seen >> FIT_TOO_LARGE & 1 ? FIT_TOO_LARGE
                                     : (enum fit)__builtin_ctzll(seen | 1U << FIT_WELL);
}

bool kernel_evicts(const struct run_setting *setting, const struct fact_key *key) {
    return map_get(&setting->evictors, key_of_kernel(key)).number;
}

static void read_fact(struct run_setting *setting, const struct profile *profile, uint32_t id,
                      struct map *refetched) {
    const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
    struct capacity *const capacity = &setting->capacity;
    capacity->has_evictions |= key->fact == FACT_EVICTION;
    if (key->fact == FACT_EVICTION && key->kernel)
        map_put_number(&setting->evictors, key_of_kernel(key), 1);
    if (key->fact != FACT_REFETCH && (key->fact < FACT_ROOM || key->fact > FACT_DEVICE_SITE))
        return;
    struct tally tally;
    profile_values(profile, TABLE_FACTS, id, &tally);
    if (key->fact == FACT_REFETCH && tally.bytes > 0) {
        map_put_number(refetched, key->allocation,
                       map_get(refetched, key->allocation).number + tally.bytes);
    } else if (key->fact == FACT_ROOM) {
        capacity->room_bytes = MAX(capacity->room_bytes, tally.peak);
    } else if (key->fact == FACT_EVICTED_AT_ONCE) {
        setting->evicted_at_once = MAX(setting->evicted_at_once, tally.peak);
    } else if (key->fact == FACT_EXCESS) {
        capacity->excess_bytes = MAX(capacity->excess_bytes, tally.peak);
    } else if (key->fact == FACT_DEVICE_MEMORY) {
        capacity->device_bytes = MAX(capacity->device_bytes, tally.peak);
    } else if (key->fact >= FACT_OVERFLOW && key->fact <= FACT_CONTENDED) {
        const enum fit fit = key->fact == FACT_OVERFLOW    ? FIT_TOO_LARGE
                             : key->fact == FACT_CONTENDED ? FIT_CONTENDED
                                                           : FIT_DOUBTFUL;
        map_put_number(&setting->misfits, key_of_kernel(key),
                       map_get(&setting->misfits, key_of_kernel(key)).number | 1U << fit);
    } else if (key->fact == FACT_DEVICE_SITE &&
               (tally.peak > capacity->device_site_bytes ||
                (tally.peak == capacity->device_site_bytes && setting->device_site &&
                 profile_compare(profile, TABLE_STACKS, key->stack, setting->device_site->stack) <
                     0))) {
        capacity->device_site_bytes = tally.peak;
        setting->device_site = key;
    }
}

struct refetched_row {
    uint32_t allocation;
    uint64_t bytes;
};

static int compare_refetched(const void *left, const void *right, void *profile) {
    const struct refetched_row *const a = left;
    const struct refetched_row *const b = right;
    return a->bytes != b->bytes
               ? COMPARE(b->bytes, a->bytes)
               : profile_compare(profile, TABLE_ALLOCATIONS, a->allocation, b->allocation);
}

/* The excess is left on the host once, by the arrays that came back most. */
static void share_kept_bytes(struct run_setting *setting, const struct profile *profile,
                             const struct run *run, const struct map *refetched) {
    VECTOR(struct refetched_row) rows = {0};
    MAP_EACH (slot, refetched) {
        VECTOR_PUSH(&rows, (struct refetched_row){(uint32_t)slot->key, slot->value.number});
    }
    VECTOR_SORT(&rows, compare_refetched, profile);
    uint64_t left = setting->capacity.kept_bytes;
    for (size_t i = 0; i < rows.count && left > 0; i++) {
        struct allocation_values values;
        profile_values(profile, TABLE_ALLOCATIONS, rows.items[i].allocation, &values);
        const uint64_t size =
            MAX(values.size_bytes, values.total_bytes / MAX(run->active_processes, 1));
        const uint64_t share = MIN(left, size);
        if (share > 0)
            map_put_number(&setting->kept_bytes, rows.items[i].allocation, share);
        left -= share;
    }
    setting->capacity.kept_bytes -= left;
    free(rows.items);
}

/* What is left on the host crosses the link at each use, and a kernel without faults may be one.
 * That pays where the whole room now crosses it twice in each round. */
static void weigh_excess(struct run_setting *setting, const struct run *run,
                         const struct map *refetched) {
    struct capacity *const capacity = &setting->capacity;
    capacity->has_unseen_reuse = run->kernels > run->faulting_kernels;
    if (capacity->excess_bytes == 0)
        return;
    const uint64_t margin_blocks = MAX(capacity->excess_bytes / 8 / DRIVER_BLOCK_SIZE, 1);
    capacity->kept_bytes = capacity->excess_bytes + margin_blocks * DRIVER_BLOCK_SIZE;
    const uint64_t uses = run->faulting_kernels ? run->kernels / run->faulting_kernels : 1;
    uint64_t refetched_bytes = 0;
    MAP_EACH (slot, refetched) {
        refetched_bytes += slot->value.number / MAX(run->active_processes, 1);
    }
    capacity->is_cheap_to_keep = refetched_bytes >= capacity->room_bytes &&
                                 capacity->excess_bytes <= capacity->room_bytes / 4 &&
                                 capacity->kept_bytes <= 2 * capacity->room_bytes / MAX(uses, 1);
    /* Where kernels evict what they need, each of them may well use all that is left. */
    const uint64_t kernels = MAX(run->kernels / MAX(run->active_processes, 1), 1);
    MAP_EACH (slot, &setting->misfits) {
        if (slot->value.number >> FIT_CONTENDED & 1)
            capacity->is_cheap_to_keep &= capacity->kept_bytes / 3 <= refetched_bytes / kernels;
    }
}

static void read_processes(struct run_setting *setting, const struct profile *profile,
                           const struct run *run) {
    setting->sees_gpu_use = run->active_processes > 0;
    for (size_t i = 0; i < run->processes.count; i++) {
        const struct process *const key =
            profile_key(profile, TABLE_PROCESSES, run->processes.items[i]);
        struct process_values values;
        profile_values(profile, TABLE_PROCESSES, run->processes.items[i], &values);
        setting->uses_mpi |= key->is_ranked || values.traits & PROCESS_HAS_MPI;
        setting->has_stray_atomics |= (values.traits & PROCESS_HAS_STRAY_ATOMICS) != 0;
        setting->sees_gpu_use &= !values.measured || values.traits & PROCESS_SEES_GPU_USE;
    }
}

static uint64_t smallest_gpu(const struct profile *profile, const struct run *run) {
    uint64_t smallest = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_DEVICES); id++) {
        struct device_values values;
        profile_values(profile, TABLE_DEVICES, id, &values);
        if (run->device_is_used[id] && values.memory_bytes > 0)
            smallest = smallest ? MIN(smallest, values.memory_bytes) : values.memory_bytes;
    }
    return smallest;
}

void run_setting_init(struct run_setting *setting, const struct fact_index *facts,
                      const struct run *run) {
    const struct profile *const profile = facts->profile;
    *setting = (struct run_setting){
        .platform = {run->cuda_major, run->is_coherent, host_maps_gpu(profile, run),
                     .hides_advice = run->origins & 1U << UM_ORIGIN_NSYS},
        .capacity.gpu_bytes = smallest_gpu(profile, run),
        .language = language_of_run(profile)};
    read_processes(setting, profile, run);
    struct map refetched = {0};
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++)
        read_fact(setting, profile, id, &refetched);
    /* These come from counting blocks in and out. */
    if (facts->has_holes)
        setting->capacity.room_bytes = setting->capacity.excess_bytes = setting->evicted_at_once =
            0;
    /* Each block of a small allocation counts in full. */
    if (setting->capacity.gpu_bytes > 0)
        setting->capacity.room_bytes =
            MIN(setting->capacity.room_bytes, setting->capacity.gpu_bytes);
    weigh_excess(setting, run, &refetched);
    share_kept_bytes(setting, profile, run, &refetched);
    map_finish(&refetched);
}

void run_setting_finish(struct run_setting *setting) {
    map_finish(&setting->kept_bytes);
    map_finish(&setting->misfits);
    map_finish(&setting->evictors);
}
