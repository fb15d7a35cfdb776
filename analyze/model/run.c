#include "analyze/model/run.h"

#include "analyze/base/strings.h"
#include "analyze/model/note_codes.h"

#include <stdlib.h>

struct table_of {
    const struct profile *profile;
    enum table table;
};

static int compare_ids(const void *a, const void *b, void *context) {
    const struct table_of *const of = context;
    return profile_compare(of->profile, of->table, *(const uint32_t *)a, *(const uint32_t *)b);
}

static int compare_depths(const void *a, const void *b, void *depths) {
    const uint32_t *const depth_of = depths;
    return COMPARE(depth_of[*(const uint32_t *)a], depth_of[*(const uint32_t *)b]);
}

struct region_places {
    const struct profile *profile;
    const uint32_t *places; /* in the order, by id */
};

static int compare_in_level(const void *left, const void *right, void *context) {
    const struct region_places *const of = context;
    const struct region *const a = profile_key(of->profile, TABLE_REGIONS, *(const uint32_t *)left);
    const struct region *const b =
        profile_key(of->profile, TABLE_REGIONS, *(const uint32_t *)right);
    return a->parent != b->parent ? COMPARE(of->places[a->parent], of->places[b->parent])
                                  : profile_compare(of->profile, TABLE_STRINGS, a->name, b->name);
}

/* Sorts into profile_compare's order one level at a time, so that no comparison has to walk two
 * long paths. */
static void sort_regions(const struct profile *profile, uint32_t *ids, uint32_t count) {
    uint32_t *const levels = allocate(count + 1, sizeof *levels);
    for (uint32_t id = 1; id <= count; id++)
        levels[id] =
            levels[((const struct region *)profile_key(profile, TABLE_REGIONS, id))->parent] + 1;
    sort(ids, count, sizeof *ids, compare_depths, levels);
    uint32_t *const places = allocate(count + 1, sizeof *places);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && levels[ids[end]] == levels[ids[first]])
            end++;
        sort(ids + first, end - first, sizeof *ids, compare_in_level,
             &(struct region_places){profile, places});
        for (uint32_t i = first; i < end; i++)
            places[ids[i]] = i;
    }
    free(places);
    free(levels);
}

uint32_t *sorted_ids(const struct profile *profile, enum table table) {
    const uint32_t count = profile_count(profile, table);
    uint32_t *const ids = allocate(count, sizeof *ids);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = i + 1;
    if (table == TABLE_REGIONS)
        sort_regions(profile, ids, count);
    else
        sort(ids, count, sizeof *ids, compare_ids, &(struct table_of){profile, table});
    return ids;
}

struct setting_keys setting_keys_of(const struct profile *profile, enum table table) {
    struct setting_keys result = {0};
    uint32_t *const ids = sorted_ids(profile, table);
    uint32_t last = 0;
    for (uint32_t i = 0; i < profile_count(profile, table); i++) {
        const struct setting *const setting = profile_key(profile, table, ids[i]);
        if (setting->key != last)
            VECTOR_PUSH(&result.keys, profile_string(profile, setting->key));
        last = setting->key;
    }
    free(ids);
    return result;
}

static void add_process(struct run *run, const struct profile *profile, uint32_t id) {
    const struct process *const key = profile_key(profile, TABLE_PROCESSES, id);
    struct process_values values;
    profile_values(profile, TABLE_PROCESSES, id, &values);
    VECTOR_PUSH(&run->processes, id);
    if (run->ranks.count == 0 || run->ranks.items[run->ranks.count - 1].rank != key->rank)
        VECTOR_PUSH(&run->ranks, (struct run_rank){key->rank, 0});
    run->ranks.items[run->ranks.count - 1].measured |= (uint32_t)values.measured;
    if (!run->command || (values.features & ~run->features & UM_FEATURE_CONTEXT)) {
        run->command = profile_string(profile, key->command);
        run->program = profile_string(profile, key->program);
    }
    const uint64_t start = (uint64_t)key->start_high << 32 | key->start_low;
    run->start_time = run->processes.count == 1 ? start : MIN(run->start_time, start);
    run->duration_ns = MAX(run->duration_ns, values.duration_ns);
    run->page_size = MAX(run->page_size, values.page_size);
    run->measured |= (uint32_t)values.measured;
    run->measured_system |= (uint32_t)values.measured_system;
    if (values.features & UM_FEATURE_CONTEXT || values.measured)
        run->measured_times &= (uint32_t)values.measured_times;
    run->features |= (uint32_t)values.features;
    run->blind_calls |= (uint32_t)values.blind_calls;
    if (values.measured) {
        run->active_processes += (uint32_t)MAX(values.copies, 1);
        run->active_ns += MAX(values.copies, 1) * process_recorded_ns(&values);
        run->lacks_waits |= values.copies_with_waits < values.copies;
    }
    run->scanned_faults += values.scanned_faults;
    run->unpassed_faults += values.unpassed_faults;
    run->kernels += values.kernels;
    run->faulting_kernels += values.faulting_kernels;
    run->explicit_bytes += values.explicit_bytes;
    run->explicit_ns += values.explicit_ns;
    run->explicit_stall_ns += values.explicit_stall_ns;
    run->origins |= 1U << key->origin % 32;
}

struct device_order {
    uint32_t id;
    uint32_t position; /* in profile_compare's order */

    uint64_t first_seen;
};

static int compare_devices(const void *left, const void *right, void *context) {
    (void)context;
    const struct device_order *const a = left;
    const struct device_order *const b = right;

    return a->first_seen != b->first_seen ? COMPARE(a->first_seen, b->first_seen)
                                          : COMPARE(a->position, b->position);
}

/* A device keeps its ordinal unless a lower rank's device has that number. */
static void number_devices(struct run *run, const struct profile *profile) {
    const uint32_t count = profile_count(profile, TABLE_DEVICES);
    run->device_numbers = allocate(count + 1, sizeof *run->device_numbers);
    run->device_is_used = allocate(count + 1, sizeof *run->device_is_used);
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_DEVICE_USERS); id++)
        run->device_is_used
            [((const struct device_user *)profile_key(profile, TABLE_DEVICE_USERS, id))->device] =
            true;

    uint32_t *const ids = sorted_ids(profile, TABLE_DEVICES);
    struct device_order *const order = allocate(count, sizeof *order);
    for (uint32_t i = 0; i < count; i++) {
        struct device_values values;
        profile_values(profile, TABLE_DEVICES, ids[i], &values);
        order[i] = (struct device_order){ids[i], i, values.first_seen};
        run->has_gpu_node |= values.has_numa_node;
        const struct device *const device = profile_key(profile, TABLE_DEVICES, ids[i]);
        run->is_simulated |=
            strstr(or_empty(profile_string(profile, device->name)), "Simulated") != NULL;
    }
    sort(order, count, sizeof *order, compare_devices, NULL);
    struct map taken = {0};
    uint32_t lowest_free = 0;
    for (uint32_t i = 0; i < count; i++) {
        while (map_get(&taken, lowest_free).number)
            lowest_free++;
        const uint32_t ordinal = (uint32_t)order[i].first_seen;
        run->device_numbers[order[i].id] = map_get(&taken, ordinal).number ? lowest_free : ordinal;
        map_put_number(&taken, run->device_numbers[order[i].id], 1);
    }
    map_finish(&taken);
    free(order);
    free(ids);
}

static uint32_t cuda_major_of(const struct profile *profile) {
    enum { FIRST_CUPTI_OF_13 = 130000 };
    const char *const runtime =
        profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_CUDA_VERSION);
    const char *const cupti = profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_CUPTI_VERSION);
    if (runtime)
        return (uint32_t)strtoul(runtime, NULL, 10);
    /* A driver also runs programs of older versions, so one from 13 on does not tell the program's
     * version. */
    const char *const driver = profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_DRIVER_CUDA);
    if (driver)
        return strtoul(driver, NULL, 10) < 13 ? (uint32_t)strtoul(driver, NULL, 10) : 0;
    const unsigned long version = strtoul(or_empty(cupti), NULL, 10);
    return version >= FIRST_CUPTI_OF_13 ? (uint32_t)(version / 10000) : version > 0 ? 12 : 0;
}

static bool has_note(const struct profile *profile, const char *code) {
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_NOTES); id++) {
        const struct note *const note = profile_key(profile, TABLE_NOTES, id);
        if (strcmp(or_empty(profile_string(profile, note->code)), code) == 0)
            return true;
    }
    return false;
}

void run_init(struct run *run, const struct profile *profile) {
    *run = (struct run){.cuda_major = cuda_major_of(profile),
                        .measured_times = ALL_TIMES,
                        .window = run_window_of(profile),
                        .has_lost_samples = has_note(profile, NOTE_LOST_SAMPLES)};
    uint32_t *const ids = sorted_ids(profile, TABLE_PROCESSES);
    for (uint32_t i = 0; i < profile_count(profile, TABLE_PROCESSES); i++)
        add_process(run, profile, ids[i]);
    free(ids);
    run->measured_times &= run->features & UM_FEATURE_CONTEXT || run->measured ? ALL_TIMES : 0;
    number_devices(run, profile);
    const char *const addressing =
        or_empty(profile_setting(profile, TABLE_PROPERTIES, UM_PROPERTY_ADDRESSING));
    run->is_coherent = strcmp(addressing, "ats") == 0;
    run->gpu_reaches_malloc = run->is_coherent || strcmp(addressing, "hmm") == 0;
}

void run_finish(struct run *run) {
    free(run->processes.items);
    free(run->ranks.items);
    free(run->device_numbers);
    free(run->device_is_used);
    *run = (struct run){0};
}

static int compare_rank(const void *rank, const void *entry) {
    return COMPARE(*(const uint32_t *)rank, ((const struct run_rank *)entry)->rank);
}

uint32_t run_measured_by(const struct run *run, uint32_t rank) {
    const struct run_rank *const found =
        run->ranks.count == 0
            ? NULL
            : bsearch(&rank, run->ranks.items, run->ranks.count, sizeof *found, compare_rank);
    return found ? found->measured : 0;
}
