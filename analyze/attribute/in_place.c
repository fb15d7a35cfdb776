/* A kernel's use of host memory leaves no record. The log shows only that it was passed an array
 * which lay there, and how long it ran.
 *
 * So the loss is estimated as one pass over the link for each such array, within the kernel's time.
 * It can be nothing, since being passed is not being touched. It can be the whole kernel, since
 * that may go through the array many times.
 *
 * Two more things tell an array that is in the wrong place from one that belongs on the host. A
 * kernel that is too short to have read much of the array uses it sparsely. And the host can have
 * used the array between two kernels only if it spent that time neither launching nor waiting. */
#include "analyze/attribute/in_place.h"

#include "analyze/attribute/whereabouts.h"
#include "analyze/cost/link.h"

#include <stdlib.h>

/* Kernels that were not scanned matter while they have this much host memory in reach. */
enum { MUCH_HOST_MEMORY = 1 << 20 };

/* A GPU counts as full once this many quarters of its memory are used, since the CUDA context and
 * other processes need some too. */
enum { CROWDED_QUARTERS = 3 };

struct passing {
    struct origin origin;
    uint64_t start, duration;
    uint32_t log_name;
    uint64_t bytes;       /* of all its arrays, wherever they lie */
    uint64_t crossing_ns; /* of those on the host */
    uint64_t peer_bytes;  /* of those that lie on another GPU, and stay there */
    struct gpu_ordinal gpu;
    bool is_gpu_crowded;
};

void in_place_finish(struct in_place *in_place) {
    free(in_place->managed.items);
    free(in_place->remote.items);
}

static void see_unscanned(struct scene *scene, uint64_t end) {
    const struct allocation_map *const allocations = &scene->allocations;
    const bool has_host_memory = allocations->pinned_bytes + allocations->system_bytes +
                                     MIN(scene->seen.mapped_bytes, allocations->managed_bytes) >=
                                 MUCH_HOST_MEMORY;
    scene->seen.unscanned_kernels += has_host_memory && !scene->accounts.is_paused;
    scene->seen.unscanned_until = MAX(scene->seen.unscanned_until, end);
}

/* A pool counts once, and whole, so that naming its pieces changes nothing. */
static void see_root(struct in_place *in_place, struct instance *root, uint64_t end,
                     uint64_t duration) {
    struct scene *const scene = in_place->scene;
    struct accounts *const accounts = &scene->accounts;
    const uint64_t size = root->end - root->base;
    if (root->pieces && map_exchange(&in_place->pools, root->number, 1))
        return;
    if (root->passed_until == 0 && is_host_kind(root->kind))
        scene->allocations.passed_host_bytes += size;
    /* Its last launch was of another kernel, unless that was the twin. */
    root->may_be_filled |= root->passes > 0 && root->passed_until < in_place->twin_end;
    root->passed_until = MAX(root->passed_until, end);
    root->passes += root->passes < UINT16_MAX;
    accounts->capacity.largest_passed_bytes = MAX(accounts->capacity.largest_passed_bytes, size);
    if (is_host_kind(root->kind))
        return;
    if (accounts->capacity.first_eviction_step > 0 && size >= DRIVER_BLOCK_SIZE)
        tally_add(accounts_flow(accounts, root, (struct origin){0}, FLOW_PASSED, 0),
                  &(struct tally){.count = 1, .stall_ns = duration});
    VECTOR_PUSH(&in_place->managed, root);
}

/* Small arrays that share a block were mostly allocated one after another. */
static uint32_t blocks_needed(const struct in_place *in_place) {
    uint64_t blocks = 0, previous = UINT64_MAX;
    for (size_t i = 0; i < in_place->managed.count; i++) {
        const struct instance *const root = in_place->managed.items[i];
        const uint64_t first = root->base / DRIVER_BLOCK_SIZE,
                       last = (root->end - 1) / DRIVER_BLOCK_SIZE;
        blocks += last - first + (first != previous);
        previous = last;
    }
    return (uint32_t)MIN(blocks, UINT32_MAX);
}

static void see_roots(struct in_place *in_place, const struct passed_arrays *arrays, uint64_t end,
                      uint64_t duration) {
    in_place->managed.count = 0;
    for (size_t i = 0; i < arrays->count; i++)
        see_root(in_place, root_of(arrays->instances[i]), end, duration);
    if (in_place->pools.count > 0)
        map_finish(&in_place->pools);
    const uint32_t blocks = blocks_needed(in_place);
    for (size_t i = 0; i < in_place->managed.count; i++) {
        struct instance *const root = in_place->managed.items[i];
        root->kernel_blocks = MAX(root->kernel_blocks, blocks);
    }
}

static bool is_gpu_crowded(struct scene *scene, struct gpu_ordinal gpu) {
    struct capacity *const capacity = &scene->accounts.capacity;
    const uint64_t device_bytes = device_memory_in_use(&scene->device_memory, gpu);
    capacity->largest_passed_bytes = MAX(capacity->largest_passed_bytes, device_bytes);
    if (capacity->gpu_bytes == 0)
        capacity->gpu_bytes = catalog_smallest_gpu(&scene->catalog);
    const uint64_t wanted =
        scene->allocations.managed_bytes + scene->allocations.passed_host_bytes + device_bytes;
    return capacity->first_eviction_step > 0 ||
           (capacity->gpu_bytes > 0 && wanted > capacity->gpu_bytes / 4 * CROWDED_QUARTERS);
}

static struct tally loss_of(const struct scene *scene, const struct passing *passing,
                            const struct remote_array *remote) {
    const uint64_t bytes = remote->placement->on_host.bytes;
    const uint64_t likely_ns =
        MIN(remote->crossing_ns, prorate(prorate(passing->duration, IN_PLACE_LOSS_PERCENT, 100),
                                         remote->crossing_ns, passing->crossing_ns));
    const uint64_t most_ns = prorate(passing->duration, remote->crossing_ns, passing->crossing_ns);
    /* A closure can pass every array of its class to every kernel. */
    const bool is_hidden = remote->array->kind != KIND_SYSTEM &&
                           passing->crossing_ns < passing->duration / HIDDEN_SHARE;
    const uint64_t size = remote->array->end - remote->array->base;
    return (struct tally){.count = 1,
                          .bytes = prorate(bytes, passing->duration,
                                           fastest_crossing_ns(bytes, scene->catalog.is_coherent)),
                          .stall_ns = passing->duration,
                          .copy_ns = prorate(passing->duration, bytes, size),
                          .peak = bytes,
                          .gpu_wait_ns = is_hidden ? 0 : likely_ns,
                          .hidden_ns = is_hidden ? likely_ns : 0,
                          .below_ns = is_hidden ? 0 : likely_ns,
                          .above_ns = most_ns - MIN(most_ns, likely_ns)};
}

static enum flow flow_of(const struct scene *scene, const struct passing *passing,
                         const struct host_part *part) {
    if (part->evicted_bytes > part->bytes / 2)
        return FLOW_IN_PLACE_EVICTED;
    return passing->duration < fastest_crossing_ns(part->bytes, scene->catalog.is_coherent) / 2
               ? FLOW_IN_PLACE_SPARSE
               : FLOW_IN_PLACE;
}

/* Launches of one kernel in a row may each take another part, as for the faces of a halo. */
static void count_turns(struct in_place *in_place, const struct passing *passing,
                        const struct remote_array *remote) {
    struct accounts *const accounts = &in_place->scene->accounts;
    struct placement *const placement = remote->placement;
    const struct tally pass = {.count = 1, .bytes = placement->on_host.bytes};
    const uint32_t guess = placement->on_host.is_guess ? IS_GUESSED : 0;
    const bool is_turn = !placement->was_used || in_place->host_busy_ns - placement->host_busy_ns >
                                                     time_at_rate(pass.bytes, HOST_RATE);
    if (is_turn)
        tally_add(
            accounts_tally(accounts, remote->array, (struct origin){0}, FLOW_HOST_TURN, guess),
            &pass);
    if (is_turn || placement->log_kernel != passing->log_name)
        tally_add(
            accounts_tally(accounts, remote->array, (struct origin){0}, FLOW_KERNEL_TURN, guess),
            &pass);
    placement->was_used = true;
    placement->host_busy_ns = in_place->host_busy_ns;
    placement->log_kernel = passing->log_name;
}

/* The array's share of the kernel's time, in proportion to its size. A flag is too small to
 * account for much of that time. */
static uint64_t exposure_of(const struct scene *scene, const struct passing *passing,
                            const struct remote_array *remote) {
    const struct host_part *const part = &remote->placement->on_host;
    const uint64_t share_ns = prorate(passing->duration, part->bytes, passing->bytes);
    return part->bytes < COLD_BYTES_MIN ? MIN(share_ns, remote->crossing_ns)
           : flow_of(scene, passing, part) == FLOW_IN_PLACE_SPARSE ? 0
                                                                   : share_ns;
}

/* Returns the estimated loss. */
static uint64_t add_use(struct in_place *in_place, const struct passing *passing,
                        const struct remote_array *remote) {
    struct scene *const scene = in_place->scene;
    struct accounts *const accounts = &scene->accounts;
    struct instance *const array = remote->array, *const root = root_of(array);
    struct placement *const placement = remote->placement;
    const struct host_part *const part = &placement->on_host;
    const uint32_t guess = part->is_guess ? IS_GUESSED : 0;
    if (part->bytes > (array->end - array->base) / 2) {
        accounts_tally(accounts, array, passing->origin, MEASURE_IN_PLACE, guess)->stall_ns +=
            passing->duration;
        if (accounts->observer && !accounts->is_paused)
            accounts->observer->see(
                accounts->observer->context,
                &(struct observation){.kind = SEEN_IN_PLACE,
                                      .start = passing->start,
                                      .end = passing->start + passing->duration,
                                      .cell = accounts_cell(accounts, passing->origin, 0),
                                      .instance = array->number,
                                      .address = array->base,
                                      .bytes = array->end - array->base});
    }
    accounts_tally(accounts, array, (struct origin){0}, FLOW_EXPOSURE, guess)->stall_ns +=
        exposure_of(scene, passing, remote);
    if (part->bytes < COLD_BYTES_MIN)
        return 0;
    root->is_used_pinned |= array->kind == KIND_PINNED;
    root->is_crowded_out |= passing->is_gpu_crowded;
    count_turns(in_place, passing, remote);
    capacity_see_use_in_place(&accounts->capacity, &placement->excess_bytes, part->evicted_bytes,
                              step_of(scene));
    const struct tally loss = loss_of(scene, passing, remote);
    tally_add(accounts_flow(accounts, array, passing->origin, flow_of(scene, passing, part),
                            part->advice | guess),
              &loss);
    return loss.gpu_wait_ns + loss.hidden_ns;
}

static void find_remote_arrays(struct in_place *in_place, const struct passed_arrays *arrays,
                               struct passing *passing) {
    struct scene *const scene = in_place->scene;
    in_place->remote.count = 0;
    for (size_t i = 0; i < arrays->count; i++) {
        struct instance *const array = arrays->instances[i];
        passing->bytes += array->end - array->base;
        struct placement *const placement = find_whereabouts(scene, array);
        /* With HMM, malloc memory should migrate as managed memory does. */
        if (array->kind == KIND_SYSTEM && !scene->catalog.is_coherent && !scene->accounts.is_paused)
            scene->seen.has_passed_malloc_memory = true;
        const uint32_t holders = placement ? placement->on_host.mapped_holders : 0;
        if (holders && !(holders >> passing->gpu.number % GPUS_COUNTED & 1))
            passing->peer_bytes += array->end - array->base - placement->on_host.bytes;
        if (!placement || placement->on_host.bytes == 0)
            continue;
        const uint64_t ns =
            usual_crossing_ns(placement->on_host.bytes, array->kind, scene->catalog.is_coherent);
        passing->crossing_ns += ns;
        VECTOR_PUSH(&in_place->remote, (struct remote_array){array, placement, ns});
    }
}

static void see_passed_arrays(struct in_place *in_place, const struct um_event *kernel) {
    struct scene *const scene = in_place->scene;
    const struct um_operation *const record = &kernel->operation;
    struct passing passing = {.origin.gpu = catalog_gpu(&scene->catalog, record->device),
                              .gpu = {record->device},
                              .log_name = record->name,
                              .start = kernel->time,
                              .duration = MIN(record->duration, INT64_MAX / 2)};
    const uint64_t end = MAX(range_end(passing.start, passing.duration), 1);
    const struct passed_arrays arrays = passed_to(&scene->passed, &scene->allocations, record);
    if (arrays.outcome != UM_SCANNED) {
        see_unscanned(scene, end);
        return;
    }
    scene->seen.scanned_until = MAX(scene->seen.scanned_until, end);
    in_place->twin_end = record->name == in_place->last_name ? in_place->last_end : UINT64_MAX;
    in_place->last_name = record->name;
    in_place->last_end = end;
    see_roots(in_place, &arrays, end, passing.duration);
    find_remote_arrays(in_place, &arrays, &passing);
    if (!scene->accounts.is_paused)
        scene->catalog.process_values.peer_ns +=
            prorate(passing.duration, passing.peer_bytes, passing.bytes);
    if (in_place->remote.count == 0)
        return;
    passing.origin.context = operations_context_of(&scene->operations, record);
    passing.is_gpu_crowded = is_gpu_crowded(scene, passing.gpu);
    uint64_t loss_ns = 0;
    for (size_t i = 0; i < in_place->remote.count; i++)
        loss_ns += add_use(in_place, &passing, &in_place->remote.items[i]);
    waits_stretch(&scene->waits, SIDE_GPU, passing.origin.gpu)->in_place_ns += loss_ns;
}

/* The log has no synchronising calls. The host is taken to have waited until the last operation
 * that ended before its next launch. */
static void follow_host(struct in_place *in_place, const struct um_event *event,
                        uint64_t launched) {
    uint64_t free_since = in_place->last_launch;
    for (size_t i = 0; i < RECENT_ENDS; i++) {
        if (in_place->ends[i] <= launched)
            free_since = MAX(free_since, in_place->ends[i]);
    }
    in_place->host_busy_ns += launched - MIN(launched, free_since + LAUNCH_CALL_NS);
    in_place->last_launch = MAX(in_place->last_launch, launched);
    in_place->ends[in_place->operations++ % RECENT_ENDS] =
        range_end(event->time, event->operation.duration);
}

/* Where nothing was scanned, any kernel may have spent all its time on pinned memory. */
static void see_without_scans(struct scene *scene, const struct um_operation *operation) {
    struct process_values *const process = &scene->catalog.process_values;
    if (operation->kind == UM_OPERATION_KERNEL && !scene->accounts.is_paused &&
        !(process->features & UM_FEATURE_NOTHING_PINNED))
        process->in_place_ns = range_end(process->in_place_ns, operation->duration);
}

void in_place_see_operation(struct in_place *in_place, const struct um_event *event,
                            uint64_t launch) {
    if (!(in_place->scene->catalog.process_values.features & UM_FEATURE_SCANS)) {
        see_without_scans(in_place->scene, &event->operation);
        return;
    }
    const uint64_t launched = operations_launch_time(&in_place->scene->operations, launch);
    follow_host(in_place, event, launched ? launched : event->time);
    if (event->operation.kind == UM_OPERATION_KERNEL)
        see_passed_arrays(in_place, event);
}
