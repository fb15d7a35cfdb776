/* The facts that follow from one owner's part of a migration. */
#include "analyze/attribute/pass.h"
#include "analyze/owners/sharing.h"

/* Returns the most round trips of a page that this part shares with another allocation. */
static uint32_t add_shared_returns(struct pass *pass, size_t index, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    struct page_table *const pages = &pass->allocations.pages;
    const struct returns returns = {{pages_trips_on_return(pages, part->address),
                                     pages_trips_on_return(pages, part->address + part->bytes - 1)},
                                    1};
    const struct shared_pages shared = note_neighbours(&pass->accounts, pass->owners.parts.items,
                                                       pass->owners.parts.count, index, returns);
    flows_add(flows, FACT_SHARED_RETURN, MIN(shared.bytes, flows_bytes(flows, FACT_RETURN)));
    return shared.trips;
}

/* Without lifetimes, a page that arrives twice and never left must have been freed in between. */
static void infer_reuse(struct pass *pass, struct instance *owner, struct flows *flows) {
    struct tally *const calls =
        accounts_lasting(&pass->accounts, owner, (struct origin){0}, NOTED_ALLOCATION_CALLS);
    if (calls->count == pass->allocation_calls)
        return;
    calls->count = pass->allocation_calls;
    flows_add(flows, FACT_CHURN, flows_bytes(flows, FACT_REPEAT));
    if (flows_bytes(flows, FACT_RETURN) > 0)
        accounts_fact(&pass->accounts, owner, (struct origin){0}, FACT_MAYBE_REUSED)->count++;
}

/* The oldest block goes first, whether or not the running kernel still needs it. */
static void note_misfit(struct pass *pass, const struct transfer *transfer,
                        struct instance *owner) {
    const struct device_kernels kernels =
        operations_on(&pass->operations, transfer->origin.device_slot);
    const uint32_t step = (uint32_t)pass->catalog.process_values.kernels;
    const uint64_t moved_at = transfer->crowding.moved_at;
    const bool is_eviction = transfer->move.cause == UM_CAUSE_EVICTION;
    const bool is_this_kernels = kernels.start > 0 && moved_at >= kernels.start;
    const bool is_needed = is_eviction ? root_of(owner)->last_step == step : is_this_kernels;
    enum fact fact = FACT_CROWDED_OUT;
    if (is_eviction && is_this_kernels)
        fact = FACT_OVERFLOW;
    else if (is_needed && pass->step == step && pass->step_arrays > 1)
        fact = FACT_CONTENDED;
    else if (!is_needed && !(is_eviction && moved_at > kernels.previous_start))
        return;
    accounts_fact(&pass->accounts, owner, transfer->origin, fact)->count++;
}

static void add_crowding(struct pass *pass, const struct transfer *transfer,
                         struct instance *owner) {
    struct accounts *const accounts = &pass->accounts;
    const struct crowding *const crowding = &transfer->crowding;
    if (crowding->moved_at > 0 && transfer->waiting == SIDE_GPU)
        note_misfit(pass, transfer, owner);
    if (crowding->excess_bytes > 0)
        accounts_note_peak(accounts, owner, (struct origin){0}, FACT_EXCESS,
                           crowding->excess_bytes);
    if (crowding->room_bytes == 0)
        return;
    accounts_note_peak(accounts, owner, (struct origin){0}, FACT_ROOM, crowding->room_bytes);
    accounts_note_peak(accounts, owner, (struct origin){0}, FACT_EVICTED_AT_ONCE,
                       crowding->evicted_bytes);
    room_note_device_memory(&pass->room, owner, transfer->move.ordinal);
}

/* Returns whether the running kernel had not fetched this allocation yet. */
static inline bool enter_step(struct pass *pass, struct instance *root) {
    const uint32_t step = (uint32_t)pass->catalog.process_values.kernels;
    if (root->last_step == step)
        return false;
    pass->step_arrays = pass->step == step ? pass->step_arrays + 1 : 1;
    root->last_step = pass->step = step;
    return true;
}

static inline void count_step(struct pass *pass, const struct part *part, bool is_return) {
    struct instance *const root = root_of(part->owner);
    const bool is_new = enter_step(pass, root);
    if (is_return || pass->has_evicted)
        tally_add(accounts_fact(&pass->accounts, root, (struct origin){0}, FACT_FETCHING_STEP),
                  &(struct tally){.count = is_new, .bytes = part->bytes});
}

static __attribute__((noinline)) uint32_t add_relations(struct pass *pass,
                                                        const struct transfer *transfer,
                                                        size_t index, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    struct instance *const owner = part->owner;
    if (is_read_mostly(advised_of(&pass->accounts.advised, root_of(owner)), part->address))
        flows_add(flows, FACT_ADVISED_COPY,
                  flows_bytes(flows, FACT_RETURN) + flows_bytes(flows, FACT_REPEAT));

    add_crowding(pass, transfer, owner);
    if (transfer->evictor)
        accounts_relate(&pass->accounts, owner, FACT_EVICTED_BY, transfer->evictor,
                        &(struct tally){.count = 1, .bytes = part->bytes});
    return flows->trips > 0 && pass->owners.parts.count > 1 && owner->kind != KIND_INFERRED
               ? add_shared_returns(pass, index, flows)
               : 0;
}

void add_flows(struct pass *pass, const struct transfer *transfer, size_t index,
               struct flows *flows) {
    struct instance *const owner = pass->owners.parts.items[index].owner;
    if (transfer->move.direction == TO_GPU && transfer->waiting == SIDE_GPU)
        count_step(pass, &pass->owners.parts.items[index], flows->trips > 0);
    const uint32_t shared_trips = flows->present == 1U << FACT_ARRIVAL && !pass->has_evicted
                                      ? 0
                                      : add_relations(pass, transfer, index, flows);
    if (owner->kind == KIND_INFERRED && transfer->move.direction == TO_GPU &&
        pass->allocation_calls > 0)
        infer_reuse(pass, owner, flows);

    const uint64_t faults = transfer->move.cause == UM_CAUSE_FAULT ? WHOLE_FAULT : 0;
    for (uint32_t bits = pass->accounts.is_paused ? 0 : flows->present; bits; bits &= bits - 1) {
        const enum fact fact = __builtin_ctz(bits);
        const uint64_t bytes = flows->bytes[fact];
        const uint64_t copy_ns =
            prorate(transfer->event->migration.duration, bytes, transfer->owned_bytes);
        const uint64_t peak = fact == FACT_RETURN                     ? flows->trips
                              : fact == FACT_HOP || fact == FACT_DRAG ? flows->hops
                              : fact == FACT_SHARED_RETURN            ? shared_trips
                                                                      : 0;
        struct keyed_tally *const entry =
            accounts_entry(&pass->accounts, owner,
                           tally_key(transfer->origin, fact, transfer->waiting == SIDE_HOST));
        entry->tally.count++;
        entry->tally.bytes += bytes;
        entry->tally.copy_ns += copy_ns;
        entry->tally.peak = MAX(entry->tally.peak, peak);
        if (transfer->waiting == SIDE_NONE)
            entry->tally.gpu_wait_ns += copy_ns;
        else
            stretch_add_share(
                waits_stretch(&pass->waits, transfer->waiting, transfer->origin.device_slot), owner,
                entry,
                (struct pending){bytes, copy_ns, prorate(faults, bytes, transfer->owned_bytes)});
    }
}
