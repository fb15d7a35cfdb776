#include "analyze/findings/setting.h"

#include "analyze/base/strings.h"
#include "analyze/findings/excess.h"

#include <stdlib.h>

enum { FIRST_CUPTI_WITH_NUMA = 22, FIRST_CUDA_WITH_CDMM = 13 };

static unsigned long number_property(const struct profile *profile, const char *key) {
    return strtoul(or_empty(profile_setting(profile, TABLE_PROPERTIES, key)), NULL, 10);
}

/* The host cannot map the GPU's memory where the driver manages it (CDMM), which shows as the GPU
 * being no NUMA node. An import does not show that, but older drivers have no such mode. */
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

static void read_rooms(struct room *room, const struct profile *profile) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ROOMS); id++) {
        const uint32_t site =
            ((const struct room_key *)profile_key(profile, TABLE_ROOMS, id))->device_site;
        struct room_values seen;
        profile_values(profile, TABLE_ROOMS, id, &seen);
        struct room_values *const peaks = &room->peaks;
        if (seen.device_site_bytes > peaks->device_site_bytes ||
            (seen.device_site_bytes == peaks->device_site_bytes &&
             profile_compare(profile, TABLE_STACKS, site, room->device_site) < 0))
            room->device_site = site;
        *peaks = (struct room_values){MAX(peaks->room_bytes, seen.room_bytes),
                                      MAX(peaks->evicted_bytes, seen.evicted_bytes),
                                      MAX(peaks->excess_bytes, seen.excess_bytes),
                                      MAX(peaks->device_bytes, seen.device_bytes),
                                      MAX(peaks->device_site_bytes, seen.device_site_bytes),
                                      MAX(peaks->allocated_bytes, seen.allocated_bytes),
                                      MAX(peaks->held_bytes, seen.held_bytes),
                                      MAX(peaks->temporary_bytes, seen.temporary_bytes)};
    }
}

/* The pattern bits that the input cannot rule out for any array. For example, an import shows
 * advice only as a call without its arguments. */
static pattern left_open(const struct fact_index *index, const struct run *run) {
    pattern bits = pattern_if(run->blind_calls >> UM_CALL_ADVISE & 1, HAS_ADVICE) |
                   pattern_if(index->has_holes, UNKNOWN_ACCESS);
    for (size_t i = 0; i < run->processes.count; i++) {
        struct process_values values;
        profile_values(index->profile, TABLE_PROCESSES, run->processes.items[i], &values);
        bits |= pattern_if(values.traits & PROCESS_HAS_STRAY_ATOMICS, ATOMICS);
    }
    return bits;
}

static uint64_t pageable_copy_ns(const struct profile *profile) {
    uint64_t ns = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_TRAFFIC); id++) {
        if (traffic_key_at(profile, id)->class == CLASS_PAGEABLE_COPY)
            ns += tally_at(profile, TABLE_TRAFFIC, id).stall_ns;
    }
    return ns;
}

void run_setting_init(struct run_setting *setting, struct platform *platform,
                      const struct fact_index *index, const struct run *run) {
    const struct profile *const profile = index->profile;
    *setting = (struct run_setting){index, run, platform, .of_every_array = left_open(index, run),
                                    .pageable_copy_ns = pageable_copy_ns(profile)};
    *platform = (struct platform){
        run->cuda_major,
        run->is_coherent,
        run->has_gpu_node,
        host_maps_gpu(profile, run),
        .hides_advice = run->origins & 1U << UM_ORIGIN_NSYS,
        .hides_first_touches = !(run->measured >> METRIC_GPU_FAULTS & 1),
        .refuses_hints = number_property(profile, UM_PROPERTY_NO_CONCURRENT_ACCESS),
        .has_managed_cuda_space = number_property(profile, UM_PROPERTY_MANAGED_CUDA_SPACE),
        .room.gpu_bytes = smallest_gpu(profile, run)};
    read_rooms(&platform->room, profile);
    /* These peaks come from counting blocks in and out, so lost records make them wrong. */
    struct room_values *const peaks = &platform->room.peaks;
    if (index->has_holes)
        peaks->room_bytes = peaks->excess_bytes = peaks->evicted_bytes = 0;
    setting->kept_bytes = weigh_evictions(&platform->room, profile, run);
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_ALLOCATIONS); id++) {
        const uint32_t stack =
            ((const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, id))->stack;
        struct allocation_values values;
        profile_values(profile, TABLE_ALLOCATIONS, id, &values);
        if (stack && values.traits & ALLOCATION_MEETS_GPU)
            map_put_number(&setting->gpu_stacks, stack, 1);
    }
}

void run_setting_finish(struct run_setting *setting) {
    map_finish(&setting->kept_bytes);
    map_finish(&setting->gpu_stacks);
}
