/* The facts that follow from one owner's part of a migration. */
#include "analyze/attribute/pass.h"

static void relate(struct pass *pass, struct instance *owner, enum fact fact, uint32_t partner,
                   const struct tally *tally) {
    tally_add(ledger_fact(&pass->ledger, owner, (struct origin){partner, 0}, fact), tally);
}

/* The nearest others that have bytes on a page, in one direction. */
struct neighbours {
    const struct instance *allocation;
    const struct instance *piece; /* of the same pool */
};

static struct neighbours neighbours_on(const struct pass *pass, size_t index, ptrdiff_t step,
                                       uint64_t page) {
    struct instance *const self = pass->owners.parts.items[index].owner;
    struct neighbours found = {0};
    for (size_t i = index + (size_t)step; i < pass->owners.parts.count && !found.allocation;
         i += (size_t)step) {
        const struct part *const part = &pass->owners.parts.items[i];
        if (page_of(pass, step < 0 ? part->address + part->bytes - 1 : part->address) != page)
            break;
        if (part->owner->kind >= KIND_INFERRED)
            continue;
        if (root_of(part->owner) != root_of(self))
            found.allocation = part->owner;
        else if (!found.piece && part->owner != self && part->owner->parent == self->parent)
            found.piece = part->owner;
    }
    return found;
}

/* Returns the most round trips of a page that this part shares with another allocation. */
static uint32_t add_shared_returns(struct pass *pass, size_t index, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    const uint64_t last = part->address + part->bytes - 1;
    uint64_t shared_bytes = 0;
    uint32_t most_trips = 0;
    for (ptrdiff_t step = -1; step <= 1; step += 2) {
        const uint64_t edge = step < 0 ? part->address : last;
        const uint32_t trips = pages_trips_on_return(&pass->allocations.pages, edge);
        if (trips == 0)
            continue;
        const uint64_t page = page_of(pass, edge);
        const uint64_t bytes =
            MIN(last, page + page_size_of(pass) - 1) - MAX(part->address, page) + 1;
        const struct neighbours others = neighbours_on(pass, index, step, page);
        if (others.piece)
            relate(pass, part->owner, FACT_SHARES_POOL_PAGE_WITH,
                   ledger_partner(&pass->ledger, others.piece),
                   &(struct tally){.count = 1, .bytes = bytes, .peak = trips});
        if (!others.allocation)
            continue;
        shared_bytes += bytes;
        most_trips = MAX(most_trips, trips);
        relate(pass, part->owner, FACT_SHARES_PAGE_WITH,
               ledger_partner(&pass->ledger, others.allocation),
               &(struct tally){.count = 1, .peak = trips});
    }
    flows_add(flows, FACT_SHARED_RETURN, MIN(shared_bytes, flows_bytes(flows, FACT_RETURN)));
    return most_trips;
}

/* Without lifetimes, a page that arrives twice and never left must have been freed in between. */
static void infer_reuse(struct pass *pass, struct instance *owner, struct flows *flows) {
    struct tally *const calls =
        ledger_lasting(&pass->ledger, owner, (struct origin){0}, NOTED_ALLOCATION_CALLS);
    if (calls->count == pass->allocation_calls)
        return;
    calls->count = pass->allocation_calls;
    flows_add(flows, FACT_CHURN, flows_bytes(flows, FACT_REPEAT));
    if (flows_bytes(flows, FACT_RETURN) > 0)
        ledger_fact(&pass->ledger, owner, (struct origin){0}, FACT_MAYBE_REUSED)->count++;
}

/* The oldest block goes first, whether or not the running kernel still needs it. */
static void note_misfit(struct pass *pass, const struct transfer *transfer,
                        struct instance *owner) {
    const struct device_kernels kernels = operations_on(&pass->operations, transfer->origin.device);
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
    ledger_fact(&pass->ledger, owner, transfer->origin, fact)->count++;
}

static void add_crowding(struct pass *pass, const struct transfer *transfer,
                         struct instance *owner) {
    struct ledger *const ledger = &pass->ledger;
    const struct crowding *const crowding = &transfer->crowding;
    if (crowding->moved_at > 0 && transfer->waiting == SIDE_GPU)
        note_misfit(pass, transfer, owner);
    if (crowding->excess_bytes > 0)
        ledger_note_peak(ledger, owner, (struct origin){0}, FACT_EXCESS, crowding->excess_bytes);
    if (crowding->room_bytes == 0)
        return;
    ledger_note_peak(ledger, owner, (struct origin){0}, FACT_ROOM, crowding->room_bytes);
    ledger_note_peak(ledger, owner, (struct origin){0}, FACT_EVICTED_AT_ONCE,
                     crowding->evicted_bytes);
    room_note_device_memory(&pass->room, owner, transfer->move.device);
}

static inline void count_step(struct pass *pass, const struct part *part, bool is_return) {
    struct instance *const root = root_of(part->owner);
    const uint32_t step = (uint32_t)pass->catalog.process_values.kernels;
    const bool is_new = root->last_step != step;
    if (is_new) {
        pass->step_arrays = pass->step == step ? pass->step_arrays + 1 : 1;
        root->last_step = pass->step = step;
    }
    if (is_return || pass->has_evicted)
        tally_add(ledger_fact(&pass->ledger, root, (struct origin){0}, FACT_FETCHING_STEP),
                  &(struct tally){.count = is_new, .bytes = part->bytes});
}

static __attribute__((noinline)) uint32_t add_relations(struct pass *pass,
                                                        const struct transfer *transfer,
                                                        size_t index, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    struct instance *const owner = part->owner;
    if (is_read_mostly(advice_of(&pass->ledger.advice, root_of(owner)), part->address))
        flows_add(flows, FACT_ADVISED_COPY,
                  flows_bytes(flows, FACT_RETURN) + flows_bytes(flows, FACT_REPEAT));

    add_crowding(pass, transfer, owner);
    if (transfer->evictor)
        relate(pass, owner, FACT_EVICTED_BY, transfer->evictor,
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
    for (uint32_t bits = pass->ledger.is_paused ? 0 : flows->present; bits; bits &= bits - 1) {
        const enum fact fact = __builtin_ctz(bits);
        const uint64_t bytes = flows->bytes[fact];
        const uint64_t copy_ns =
            prorate(transfer->event->migration.duration, bytes, transfer->owned_bytes);
        const uint64_t peak = fact == FACT_RETURN                     ? flows->trips
                              : fact == FACT_HOP || fact == FACT_DRAG ? flows->hops
                              : fact == FACT_SHARED_RETURN            ? shared_trips
                                                                      : 0;
        struct keyed_tally *const entry =
            ledger_entry(&pass->ledger, owner,
                         tally_key(transfer->origin, fact, transfer->waiting == SIDE_HOST));
        entry->tally.count++;
        entry->tally.bytes += bytes;
        entry->tally.copy_ns += copy_ns;
        entry->tally.peak = MAX(entry->tally.peak, peak);
        if (transfer->waiting == SIDE_NONE)
            entry->tally.gpu_wait_ns += copy_ns;
        else
            stretch_add_share(
                waits_stretch(&pass->waits, transfer->waiting, transfer->origin.device), owner,
                entry,
                (struct pending){bytes, copy_ns, prorate(faults, bytes, transfer->owned_bytes)});
    }
}
