#include "analyze/findings/shared_gpu.h"

#include <stdlib.h>

static const struct process *process_of(const struct profile *profile, uint32_t user) {
    const struct device_user *const key = profile_key(profile, TABLE_DEVICE_USERS, user);
    return profile_key(profile, TABLE_PROCESSES, key->process);
}

static uint32_t device_of(const struct profile *profile, uint32_t user) {
    return ((const struct device_user *)profile_key(profile, TABLE_DEVICE_USERS, user))->device;
}

/* `users` are those of one device, in order of rank. */
static void check_device(const struct profile *profile, struct gpu_sharing *sharing,
                         const uint32_t *users, size_t count) {
    struct map last_ranks = {0}; /* by run */
    uint32_t shared_run = 0;
    bool is_shared = false;
    for (size_t i = 0; i < count && !is_shared; i++) {
        const struct process *const process = process_of(profile, users[i]);
        const uint64_t last = map_get(&last_ranks, process->run).number;
        is_shared = last != 0 && last - 1 != process->rank;
        shared_run = process->run;
        map_put_number(&last_ranks, process->run, (uint64_t)process->rank + 1);
    }
    map_finish(&last_ranks);
    if (!is_shared)
        return;
    const uint32_t device = device_of(profile, users[0]);
    map_put_number(&sharing->devices, device, 1);
    if (sharing->example)
        return;
    sharing->example = device;
    for (size_t i = 0; i < count; i++) {
        const struct process *const process = process_of(profile, users[i]);
        if (process->run == shared_run &&
            (sharing->ranks.count == 0 ||
             process->rank != sharing->ranks.items[sharing->ranks.count - 1]))
            VECTOR_PUSH(&sharing->ranks, process->rank);
    }
}

struct node {
    struct map ranks, devices;
    uint64_t visible_devices;
};

static void node_destroy(void *pointer) {
    struct node *const node = pointer;
    map_finish(&node->ranks);
    map_finish(&node->devices);
    free(node);
}

/* Ranks that were not recorded are taken to be on the nodes that were. */
static bool has_gpu_for_each_rank(const struct profile *profile) {
    struct map nodes = {0};
    struct map recorded = {0};
    uint64_t job_size = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_DEVICE_USERS); id++) {
        const struct device_user *const user = profile_key(profile, TABLE_DEVICE_USERS, id);
        const struct process *const process = process_of(profile, id);
        struct process_values values;
        profile_values(profile, TABLE_PROCESSES, user->process, &values);
        struct node *const node = map_ensure(&nodes, process->host, sizeof(struct node));
        map_put_number(&node->ranks, process->rank, 1);
        map_put_number(&recorded, process->rank, 1);
        map_put_number(&node->devices, user->device, 1);
        node->visible_devices = MAX(node->visible_devices, values.visible_devices);
        job_size = MAX(job_size, values.ranks);
    }
    const uint64_t node_count = MAX(nodes.count, 1);
    const uint64_t even_share =
        job_size > recorded.count ? (job_size + node_count - 1) / node_count : 0;
    bool has_enough = true;
    MAP_EACH (slot, &nodes) {
        const struct node *const node = slot->value.pointer;
        const uint64_t ranks = MAX(node->ranks.count, even_share);
        has_enough &= ranks <= MAX(node->devices.count, node->visible_devices);
    }
    map_finish_with(&nodes, node_destroy);
    map_finish(&recorded);
    return has_enough;
}

void gpu_sharing_init(struct gpu_sharing *sharing, const struct profile *profile) {
    *sharing = (struct gpu_sharing){0};
    const uint32_t count = profile_count(profile, TABLE_DEVICE_USERS);
    uint32_t *const users = sorted_ids(profile, TABLE_DEVICE_USERS);
    for (uint32_t first = 0, next; first < count; first = next) {
        for (next = first + 1;
             next < count && device_of(profile, users[next]) == device_of(profile, users[first]);)
            next++;
        check_device(profile, sharing, users + first, next - first);
    }
    sharing->has_gpu_for_each_rank = sharing->example && has_gpu_for_each_rank(profile);
    free(users);
}

void gpu_sharing_finish(struct gpu_sharing *sharing) {
    map_finish(&sharing->devices);
    free(sharing->ranks.items);
}
