#include "analyze/attribute/flows.h"

#include "analyze/attribute/neighbours.h"

/* Returns whether the running kernel had not fetched this allocation yet. */
static inline bool enter_step(struct flow_keeper *keeper, struct instance *root) {
    const uint32_t step = (uint32_t)step_of(keeper->scene);
    if (root->last_step == step)
        return false;
    keeper->step_arrays = keeper->step == step ? keeper->step_arrays + 1 : 1;
    root->last_step = keeper->step = step;
    return true;
}

void weigh_scarce_room(struct flow_keeper *keeper, const struct transfer *transfer) {
    struct scene *const scene = keeper->scene;
    const struct um_migration *const record = &transfer->batch.main->migration;
    const bool is_eviction = transfer->move.cause == UM_CAUSE_EVICTION;
    keeper->has_evicted = true;
    if (is_eviction) {
        device_memory_see_eviction(&scene->device_memory, &scene->catalog.stacks,
                                   transfer->move.gpu);
        limit_check(&scene->catalog.passed, LIMIT_COUNTED_GPUS, record->device >= GPUS_COUNTED);
    }
    const uint32_t step = (uint32_t)step_of(scene);
    const struct context context = accounts_context_of(&scene->accounts, transfer->origin.context);
    const struct device_kernels kernels = operations_on(&scene->operations, transfer->origin.gpu);
    const bool has_fetched_owner = root_of(owners_main_part(&scene->owners))->last_step == step;
    const uint32_t arrays =
        (keeper->step == step ? keeper->step_arrays : 0) + (!is_eviction && !has_fetched_owner);
    const struct fetching_kernel kernel = {
        kernel_key(&(struct code){.kernel = context.kernel, .stack = context.stack}), kernels.start,
        kernels.previous_start, has_fetched_owner, arrays > 1};
    capacity_see(&scene->accounts.capacity, &scene->allocations.pages, record->address,
                 &transfer->move, transfer->waiting == SIDE_GPU ? &kernel : NULL, step);
}

static inline void count_step(struct flow_keeper *keeper, const struct part *part, bool is_return) {
    struct instance *const root = root_of(part->owner);
    const bool is_new = enter_step(keeper, root);
    if (!is_return && !keeper->has_evicted)
        return;
    struct tally *const steps =
        accounts_tally(&keeper->scene->accounts, root, (struct origin){0}, FLOW_FETCHING_STEP, 0);
    steps->count += is_new;
    steps->bytes += part->bytes;
}

/* Without lifetimes, a page that arrives twice and never left must have been freed in between. */
static void infer_reuse(const struct flow_keeper *keeper, struct instance *owner,
                        struct flows *flows) {
    struct tally *const calls = accounts_lasting(&keeper->scene->accounts, owner,
                                                 (struct origin){0}, NOTED_ALLOCATION_CALLS);
    const bool is_first = calls->count != keeper->hints->allocation_calls;
    calls->count = keeper->hints->allocation_calls;
    if (is_first)
        calls->bytes = flows_bytes(flows, FLOW_REPEAT) > 0;
    calls->peak += is_first && calls->bytes;
    if (!calls->bytes || flows_bytes(flows, FLOW_REPEAT) == 0)
        return;
    flows_add(flows, FLOW_REUSE, flows->bytes[FLOW_REPEAT]);
    flows->present &= ~(1U << FLOW_REPEAT);
    flows->trips = (uint32_t)calls->peak;
}

/* Counts a fault on a page that holds no other array. It looks at the whole allocation and not at
 * its pieces, so that naming them does not change the count. */
static void count_own_fault(struct scene *scene, const struct transfer *transfer,
                            const struct part *part) {
    const struct um_migration *const record = &transfer->batch.main->migration;
    struct instance *const root = root_of(part->owner);
    const enum um_cause cause = transfer->move.cause;
    if ((cause != UM_CAUSE_FAULT && cause != UM_CAUSE_ACCESS_COUNTER) ||
        part->address != MAX(record->address, root->base) ||
        !has_page_alone(scene, root, record->address, record->address + record->bytes))
        return;
    accounts_tally(&scene->accounts, root, (struct origin){0},
                   transfer->move.direction == TO_HOST ? FLOW_OWN_DEPARTURE : FLOW_OWN_FETCH, 0)
        ->count++;
}

static NEVER_INLINE void add_relations(const struct flow_keeper *keeper,
                                       const struct transfer *transfer, size_t index,
                                       const struct flows *flows) {
    struct scene *const scene = keeper->scene;
    const struct part *const part = &scene->owners.parts.items[index];
    if (transfer->evictor.number)
        tally_add(accounts_flow(&scene->accounts, part->owner,
                                (struct origin){.context = transfer->evictor}, FLOW_EVICTOR, 0),
                  &(struct tally){.count = 1, .bytes = part->bytes});
    if (flows->trips >= TRIPS_MIN && part->owner->parent)
        note_pool_mates(scene, index);
    if (!root_of(part->owner)->shares_block)
        return;
    count_own_fault(scene, transfer, part);
    if (flows->trips >= TRIPS_MIN)
        note_page_mates(scene, part);
}

/* Whether the GPU has at most filled the array once, and the host has done nothing but write it. */
static bool may_be_overwritten(const struct scene *scene, const struct instance *root) {
    const pattern seen = root->accesses * HOST_READS;
    return !root->has_gone_to_gpu &&
           (seen & (HOST_READS | HOST_WRITES | UNKNOWN_ACCESS)) == HOST_WRITES &&
           (root->passes == 1 ||
            (root->passes == 0 && scene->operations.kernels_ended < root->born));
}

/* Whether only launches of the running kernel can have put data in the array. A coherent host could
 * have done so unseen. */
static bool is_still_empty(const struct scene *scene, const struct instance *root) {
    return root->passes > 0 && !root->may_be_filled && root->first_side != SIDE_HOST &&
           !root->has_unseen_use && scene->seen.unscanned_until == 0 &&
           !scene->seen.has_unscanned_copy && !scene->catalog.is_coherent;
}

static void count_for_root(struct scene *scene, struct instance *root, enum flow flow,
                           uint64_t bytes) {
    tally_add(accounts_flow(&scene->accounts, root, (struct origin){0}, flow, 0),
              &(struct tally){.count = 1, .bytes = bytes, .peak = root->passes});
}

static void count_own_eviction(struct scene *scene, const struct transfer *transfer,
                               struct instance *root, uint64_t bytes) {
    const struct open_fault *const fault = stalls_latest(&scene->stalls, transfer->origin.gpu);
    if (fault && root_of(fault->owner) == root)
        accounts_flow(&scene->accounts, root, transfer->origin, FLOW_OWN_EVICTION, 0)->bytes +=
            bytes;
}

/* What a migration shows of how the array is used. */
static inline void note_use(struct scene *scene, const struct transfer *transfer,
                            const struct part *part, const struct flows *flows) {
    struct instance *const root = root_of(part->owner);
    if (transfer->move.direction == TO_HOST) {
        if (transfer->waiting == SIDE_HOST && may_be_overwritten(scene, root))
            count_for_root(scene, root, FLOW_OVERWRITE, part->bytes);
        if (transfer->move.cause == UM_CAUSE_EVICTION)
            count_own_eviction(scene, transfer, root, part->bytes);
        return;
    }
    if (flows->hops > 0 && is_on_demand(transfer->move.cause) && is_still_empty(scene, root))
        count_for_root(scene, root, FLOW_EMPTY_HOP, 0);
    root->may_be_filled |= transfer->move.direction == TO_GPU && flows->hops == 0;
    root->has_gone_to_gpu = true;
    if (flows->last_arrival <= scene->operations.lone_start &&
        flows->present & (1U << FLOW_ARRIVAL | 1U << FLOW_REFETCH)) {
        count_for_root(scene, root, FLOW_BLOCK_TOUCH, 0);
        if (flows->last_arrival == 0)
            count_for_root(scene, root, FLOW_BLOCK_VISIT, 0);
    }
    if (flows->hops > 0 && transfer->move.cause == UM_CAUSE_FAULT)
        count_for_root(scene, root, flows->is_common ? FLOW_COMMON_HOP : FLOW_FAULTED_HOP, 0);
}

static uint32_t peak_of(const struct flows *flows, enum flow flow) {
    return flow == FLOW_ARRIVAL                          ? 0
           : flow >= FLOW_EARLY_HOP && flow <= FLOW_DRAG ? flows->hops
                                                         : flows->trips;
}

void add_flows(struct flow_keeper *keeper, const struct transfer *transfer, size_t index,
               uint32_t advice, struct flows *flows) {
    struct scene *const scene = keeper->scene;
    const struct part *const part = &scene->owners.parts.items[index];
    struct instance *const owner = part->owner;
    if (transfer->move.direction == TO_GPU && transfer->waiting == SIDE_GPU)
        count_step(keeper, part, flows->trips > 0);
    note_use(scene, transfer, part, flows);
    if (transfer->evictor.number || owner->parent || owner->shares_block)
        add_relations(keeper, transfer, index, flows);
    if (owner->kind == KIND_INFERRED && transfer->move.direction == TO_GPU &&
        keeper->hints->allocation_calls > 0)
        infer_reuse(keeper, owner, flows);

    const uint32_t variant = advice | (transfer->is_by_counters ? BY_COUNTERS : 0) |
                             (transfer->waiting == SIDE_HOST ? FOR_HOST : 0);
    const uint64_t faults = transfer->move.cause == UM_CAUSE_FAULT ? WHOLE_FAULT : 0;
    for (uint32_t bits = scene->accounts.is_paused ? 0 : flows->present; bits; bits &= bits - 1) {
        const enum flow flow = __builtin_ctz(bits);
        const uint64_t bytes = flows->bytes[flow];
        const uint64_t copy_ns = prorate(transfer->batch.copy_ns, bytes, transfer->owned_bytes);
        struct keyed_tally *const entry =
            accounts_entry(&scene->accounts, owner, tally_key(transfer->origin, flow, variant));
        entry->tally.count += transfer->batch.count;
        entry->tally.bytes += bytes;
        entry->tally.copy_ns += copy_ns;
        entry->tally.peak = MAX(entry->tally.peak, peak_of(flows, flow));
        tally_date(&entry->tally, step_of(scene));
        if (transfer->waiting == SIDE_NONE)
            entry->tally.gpu_wait_ns += copy_ns;
        else
            stretch_add_share(
                waits_stretch(&scene->waits, transfer->waiting, transfer->waiter), owner, entry,
                (struct pending){bytes, copy_ns, prorate(faults, bytes, transfer->owned_bytes)});
    }
}
