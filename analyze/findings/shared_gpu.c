#include "analyze/findings/diagnosis.h"

#include <stdlib.h>

enum { RANKS_LISTED = 8 };

struct sharing {
    struct map devices; /* that several ranks of one run use */
    struct buffer example;
};

static const struct process *process_of(const struct profile *profile, uint32_t user) {
    const struct device_user *const key = profile_key(profile, TABLE_DEVICE_USERS, user);
    return profile_key(profile, TABLE_PROCESSES, key->process);
}

static uint32_t device_of(const struct profile *profile, uint32_t user) {
    return ((const struct device_user *)profile_key(profile, TABLE_DEVICE_USERS, user))->device;
}

/* `users` are those of one device, in order of rank. */
static void check_device(const struct diagnosis *diagnosis, struct sharing *sharing,
                         const uint32_t *users, size_t count) {
    const struct profile *const profile = diagnosis->profile;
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
    if (sharing->example.size > 0)
        return;
    buffer_printf(&sharing->example, "GPU %u is used by ranks",
                  diagnosis->run->device_numbers[device]);
    for (size_t i = 0, listed = 0; i < count && listed <= RANKS_LISTED; i++) {
        const struct process *const process = process_of(profile, users[i]);
        if (process->run != shared_run ||
            (listed > 0 && process->rank == process_of(profile, users[i - 1])->rank))
            continue;
        buffer_add(&sharing->example, listed > 0 ? ", " : " ");
        if (listed++ < RANKS_LISTED)
            buffer_add_number(&sharing->example, process->rank);
        else
            buffer_add(&sharing->example, "...");
    }
}

/* Also makes the allocation that was evicted most the subject. */
static struct tally evictions_on(struct diagnosis *diagnosis, const struct map *devices,
                                 uint64_t *evicted) {
    const struct profile *const profile = diagnosis->profile;
    struct tally involved = {0};
    uint64_t most = 0;
    for (uint32_t id = 1; id <= profile_count(profile, TABLE_FACTS); id++) {
        const struct fact_key *const key = profile_key(profile, TABLE_FACTS, id);
        if ((key->fact != FACT_EVICTION && key->fact != FACT_REFETCH) ||
            !map_get(devices, key->device).number ||
            !map_get(&diagnosis->selected, key->allocation).number)
            continue;
        struct tally tally;
        profile_values(profile, TABLE_FACTS, id, &tally);
        tally_add(&involved, &tally);
        *evicted += key->fact == FACT_EVICTION ? tally.bytes : 0;
        if (tally.bytes > most ||
            (tally.bytes == most && profile_compare(profile, TABLE_ALLOCATIONS, key->allocation,
                                                    diagnosis->allocation) < 0)) {
            most = tally.bytes;
            diagnosis->allocation = key->allocation;
        }
    }
    return involved;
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
        if (!map_get(&nodes, process->host).pointer)
            map_put_pointer(&nodes, process->host, allocate(1, sizeof(struct node)));
        struct node *const node = map_get(&nodes, process->host).pointer;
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

void find_shared_gpu(struct diagnosis *diagnosis) {
    const struct profile *const profile = diagnosis->profile;
    const uint32_t count = profile_count(profile, TABLE_DEVICE_USERS);
    uint32_t *const users = sorted_ids(profile, TABLE_DEVICE_USERS);
    struct sharing sharing = {0};
    for (uint32_t first = 0, next; first < count; first = next) {
        for (next = first + 1;
             next < count && device_of(profile, users[next]) == device_of(profile, users[first]);)
            next++;
        check_device(diagnosis, &sharing, users + first, next - first);
    }
    if (sharing.devices.count > 0) {
        uint64_t evicted = 0;
        const struct tally involved = evictions_on(diagnosis, &sharing.devices, &evicted);
        struct situation situation = {PROBLEM_SHARED_GPU, .is_evicted = evicted > 0};
        situation.platform.has_gpu_for_each_rank = has_gpu_for_each_rank(profile);
        diagnosis->facts = facts_of(diagnosis->index, diagnosis->allocation);
        struct finding *const finding = add_finding(diagnosis, &involved, &situation);
        finding->is_always_shown = true;
        finding->saving.is_known &= evicted > 0;
        buffer_add(&finding->headline, diagnosis->allocation
                                           ? " is evicted from a GPU that several ranks share"
                                           : "Several ranks share a GPU");
        add_sentence(&finding->evidence, "%s.", sharing.example.data);
        if (sharing.devices.count > 1)
            add_sentence(&finding->evidence, "%zu GPUs are shared.", sharing.devices.count);
        if (evicted > 0)
            add_sentence(&finding->evidence, "%s was evicted there; ranks compete for its memory.",
                         bytes_text(evicted).text);
        else
            add_sentence(&finding->evidence,
                         "No eviction was recorded, but a larger problem would cause some.");
        if (!situation.platform.has_gpu_for_each_rank)
            add_sentence(&finding->evidence,
                         "The ranks on a node outnumber the GPUs that they can see.");
    }
    map_finish(&sharing.devices);
    buffer_finish(&sharing.example);
    free(users);
}
