/* Migrations: who moved, who asked for it, and what it says about the pages. */
#include "analyze/attribute/pass.h"

struct transfer {
    const struct um_event *event;
    struct move move;
    struct origin origin;
    uint32_t evictor;     /* a name */
    uint64_t owned_bytes; /* those that are not padding */
};

static uint32_t name_at(struct pass *pass, const struct instance *owner) {
    const bool has_name = owner && owner->kind < KIND_INFERRED;
    return has_name ? ledger_name(&pass->ledger, owner) : 0;
}

/* Room is made for the fault being served, or else for a prefetch. */
static void find_evictor(struct pass *pass, struct transfer *transfer) {
    const struct open_fault *const fault = stalls_latest(&pass->stalls, transfer->origin.device);
    const struct hint *const hint = fault ? NULL : hint_in_progress(pass);
    if (fault)
        transfer->evictor = name_at(pass, fault->owner);
    else if (hint && hint->address)
        transfer->evictor =
            name_at(pass, owners_main(&pass->owners, hint->address, 1, transfer->move.time));
    if (hint && transfer->origin.context == 0)
        transfer->origin.context = hint->context;
}

static void find_origin(struct pass *pass, struct transfer *transfer) {
    const struct um_event *const event = transfer->event;
    const uint32_t device = catalog_device_slot(&pass->catalog, event->migration.device);
    const enum um_cause cause = transfer->move.cause;
    transfer->origin = (struct origin){0, device};
    if (cause == UM_CAUSE_USER_PREFETCH)
        return;
    if (transfer->move.direction == TO_HOST && (is_by_fault(cause) || cause == UM_CAUSE_UNKNOWN)) {
        transfer->origin.context = context_of_cause_on_host(pass, event);
        /* A GPU's fault also sends pages to the host, where that is their preferred location. */
        const bool is_for_gpu = pass->catalog.counters >> UM_COUNTER_CPU_FAULT & 1 &&
                                stalls_latest(&pass->stalls, device);
        if (transfer->origin.context == 0 && !is_for_gpu)
            transfer->origin.context = context_on_host(pass, 0, 0);
        if (transfer->origin.context != 0)
            return;
    }
    transfer->origin.context =
        context_on_gpu(pass, device, event->time, event->time, event->migration.bytes);
    if (cause == UM_CAUSE_EVICTION)
        find_evictor(pass, transfer);
}

static void relate(struct pass *pass, struct instance *owner, enum fact fact, uint32_t partner,
                   const struct tally *tally) {
    const struct origin origin = {
        ledger_context(&pass->ledger, (struct context){.partner = partner}), 0};
    tally_add(ledger_fact(&pass->ledger, owner, origin, fact), tally);
}

/* The next part in one direction that is a different allocation, not padding or a pool. */
static const struct part *neighbour_of(const struct pass *pass, size_t index, ptrdiff_t step) {
    for (size_t i = index + (size_t)step; i < pass->owners.parts.count; i += (size_t)step) {
        const struct part *const part = &pass->owners.parts.items[i];
        if (part->owner->kind < KIND_INFERRED && !part->owner->pieces)
            return part;
    }
    return NULL;
}

/* Returns the most round trips of a page that this part shares. */
static uint32_t add_shared_returns(struct pass *pass, size_t index, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    const uint64_t last = part->address + part->bytes - 1;
    uint64_t shared_bytes = 0;
    uint32_t most_trips = 0;
    for (ptrdiff_t step = -1; step <= 1 && !part->owner->pieces; step += 2) {
        const struct part *const other = neighbour_of(pass, index, step);
        const uint64_t edge = step < 0 ? part->address : last;
        if (!other ||
            page_of(pass, edge) !=
                page_of(pass, step < 0 ? other->address + other->bytes - 1 : other->address))
            continue;
        const uint32_t trips = pages_trips_at(&part->owner->usage->pages, edge);
        if (trips == 0)
            continue;
        const uint64_t page = page_of(pass, edge);
        shared_bytes += MIN(last, page + page_size_of(pass) - 1) - MAX(part->address, page) + 1;
        most_trips = MAX(most_trips, trips);
        relate(pass, part->owner, FACT_SHARES_PAGE_WITH, name_at(pass, other->owner),
               &(struct tally){.count = 1, .peak = trips});
    }
    flows_add(flows, FACT_SHARED_RETURN, MIN(shared_bytes, flows_bytes(flows, FACT_RETURN)));
    return most_trips;
}

/* Without lifetimes, a page that arrives twice and never left must have been freed in between. */
static void infer_reuse(struct pass *pass, struct instance *owner, const struct transfer *transfer,
                        struct flows *flows) {
    if (transfer->move.direction != TO_GPU)
        return;
    if (owner->usage->allocation_calls != pass->allocation_calls) {
        flows_add(flows, FACT_CHURN, flows_bytes(flows, FACT_REPEAT));
        if (flows_bytes(flows, FACT_RETURN) > 0)
            ledger_fact(&pass->ledger, owner, (struct origin){0}, FACT_MAYBE_REUSED)->count++;
    }
    owner->usage->allocation_calls = pass->allocation_calls;
}

static void add_facts(struct pass *pass, const struct transfer *transfer, size_t index,
                      struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    struct instance *const owner = part->owner;
    struct usage *const usage = usage_of(owner);
    pages_move(&usage->pages, part->address, part->bytes, &transfer->move, flows);
    usage->has_migrated = usage->is_initialised = true;

    uint32_t shared_trips = 0;
    if (flows->trips > 0 && pass->owners.parts.count > 1 && owner->kind != KIND_INFERRED)
        shared_trips = add_shared_returns(pass, index, flows);
    if (is_read_mostly(usage, part->address))
        flows_add(flows, FACT_ADVISED_COPY,
                  flows_bytes(flows, FACT_RETURN) + flows_bytes(flows, FACT_REPEAT));
    if (owner->kind == KIND_INFERRED)
        infer_reuse(pass, owner, transfer, flows);
    if (transfer->evictor)
        relate(pass, owner, FACT_EVICTED_BY, transfer->evictor,
               &(struct tally){.count = 1, .bytes = part->bytes});

    for (uint32_t bits = flows->present; bits; bits &= bits - 1) {
        const enum fact fact = __builtin_ctz(bits);
        struct tally *const tally = ledger_fact(&pass->ledger, owner, transfer->origin, fact);
        const uint64_t peak = fact == FACT_RETURN          ? flows->trips
                              : fact == FACT_HOP           ? flows->hops
                              : fact == FACT_SHARED_RETURN ? shared_trips
                              : fact == FACT_CHURN         ? tally->count + 1
                                                           : 0;
        tally_add(tally, &(struct tally){1, flows->bytes[fact], 0,
                                         prorate(transfer->event->migration.duration,
                                                 flows->bytes[fact], transfer->owned_bytes),
                                         peak});
    }
}

static void observe(const struct pass *pass, const struct transfer *transfer,
                    const struct part *part) {
    const struct um_event *const event = transfer->event;
    pass->ledger.observer->see(
        pass->ledger.observer->context,
        &(struct observation){
            .kind = SEEN_MIGRATION,
            .start = event->time,
            .end = range_end(event->time, event->migration.duration),
            .cell = ledger_cell(&pass->ledger, transfer->origin, transfer->move.cause + 1),
            .instance = part->owner->ordinal,
            .direction = transfer->move.direction,
            .address = part->address,
            .bytes = part->bytes});
}

/* One record can span the ranges of two calls. Padding goes with the part before it. */
static void find_call(struct pass *pass, struct transfer *transfer, const struct part *part) {
    struct um_event piece = {.time = transfer->event->time,
                             .migration = transfer->event->migration};
    if (part->owner->kind != KIND_UNATTRIBUTED) {
        piece.migration.address = part->address;
        piece.migration.bytes = part->bytes;
    } else if (transfer->origin.context != 0) {
        return;
    }
    const uint32_t context = context_of_hint(pass, &piece, part->bytes);
    transfer->origin.context = context ? context : transfer->origin.context;
}

static void add_part(struct pass *pass, struct transfer *transfer, size_t index, uint64_t count,
                     uint64_t copy_ns) {
    const struct part *const part = &pass->owners.parts.items[index];
    if (transfer->move.cause == UM_CAUSE_USER_PREFETCH)
        find_call(pass, transfer, part);
    struct flows flows;
    flows.present = flows.trips = 0;
    if (part->owner->kind != KIND_UNATTRIBUTED)
        add_facts(pass, transfer, index, &flows);
    tally_add(ledger_tally(&pass->ledger, part->owner, transfer->origin,
                           MEASURE_MIGRATION + transfer->move.direction, transfer->move.cause + 1),
              &(struct tally){count, part->bytes, 0, copy_ns, flows.trips});
    stalls_add_bytes(&pass->stalls, transfer->origin.device, part->owner, transfer->move.cause,
                     part->bytes, &flows);
    count_seen(pass, part->owner, transfer->event->migration.direction);
    if (pass->ledger.observer && !pass->ledger.is_paused)
        observe(pass, transfer, part);
}

/* Returns whether this is the first part of the migration that goes to its owner's row. */
static bool claim_row(struct pass *pass, const struct instance *owner) {
    const struct frame *const site = stacks_site(&pass->catalog.stacks, owner->stack);
    uint64_t row = (uint64_t)owner->name << 32 | (site ? site->location : 0);
    if (row == 0 || pass->catalog.profile->dimensions & DIMENSION(INSTANCE))
        row = (uint64_t)UINT32_MAX << 32 | owner->ordinal;
    const bool is_first = map_get(&pass->rows_counted, row).number == 0;
    map_put_number(&pass->rows_counted, row, 1);
    return is_first;
}

static void add_parts(struct pass *pass, struct transfer *transfer) {
    const struct um_migration *const record = &transfer->event->migration;
    const struct part *const parts = pass->owners.parts.items;
    size_t largest = 0;
    uint64_t remainder = record->duration;
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        transfer->owned_bytes -= parts[i].owner->kind == KIND_UNATTRIBUTED ? parts[i].bytes : 0;
        remainder -= prorate(record->duration, parts[i].bytes, record->bytes);
        largest = parts[i].bytes > parts[largest].bytes ? i : largest;
    }
    claim_row(pass, parts[largest].owner);
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        add_part(pass, transfer, i, i == largest,
                 prorate(record->duration, parts[i].bytes, record->bytes) +
                     (i == largest ? remainder : 0));
        if (claim_row(pass, parts[i].owner))
            ledger_tally(&pass->ledger, parts[i].owner, transfer->origin,
                         MEASURE_SHARED_MIGRATION + transfer->move.direction,
                         transfer->move.cause + 1)
                ->count++;
    }
    map_finish(&pass->rows_counted);
}

/* Where records may be missing, a launch must be taken for its kernel. */
static uint64_t kernels_ended_on(const struct pass *pass, uint32_t device) {
    if (!(pass->catalog.process_values.features & UM_FEATURE_OPERATIONS))
        return UINT64_MAX;
    const uint64_t ended = map_get(&pass->operations.kernels_ended_on, device).number;
    return pass->catalog.may_lack_records ? MAX(ended, pass->operations.last_launch) : ended;
}

void apply_migration(struct pass *pass, const struct um_event *event) {
    const struct um_migration *const record = &event->migration;
    if (record->direction != UM_COUNTER_HTOD && record->direction != UM_COUNTER_DTOH &&
        record->direction != UM_COUNTER_DTOD)
        return;
    struct transfer transfer = {
        .event = event,
        .move = {.direction = record->direction == UM_COUNTER_HTOD   ? TO_GPU
                              : record->direction == UM_COUNTER_DTOH ? TO_HOST
                                                                     : BETWEEN_GPUS,
                 .cause = record->cause < UM_CAUSE_COUNT ? record->cause : UM_CAUSE_UNKNOWN,
                 .time = event->time,

                 .is_counted = !pass->ledger.is_paused},
        .owned_bytes = record->bytes};
    find_origin(pass, &transfer);
    pass->has_prefetched |= transfer.move.cause == UM_CAUSE_USER_PREFETCH;
    if (pass->has_prefetched)
        transfer.move.kernels_ended = kernels_ended_on(pass, transfer.origin.device);
    owners_split(&pass->owners, record->address, record->bytes, event->time);
    if (pass->owners.parts.count == 1)
        add_part(pass, &transfer, 0, 1, record->duration);
    else
        add_parts(pass, &transfer);
}
