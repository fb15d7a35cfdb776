/* Migrations: the page table says what each was, and its owners share its bytes and its time. */
#include "analyze/attribute/pass.h"

/* The records that serve one fault lie this close together. */
enum { COMPANION_NS = 1000000, COMPANIONS_SEARCHED = 32 };

enum { ROWS_REMEMBERED = 1 << 14 };

static void observe(const struct pass *pass, const struct transfer *transfer,
                    const struct part *part) {
    const struct um_event *const event = transfer->event;
    pass->accounts.observer->see(
        pass->accounts.observer->context,
        &(struct observation){
            .kind = SEEN_MIGRATION,
            .start = event->time,
            .end = range_end(event->time, event->migration.duration),
            .cell = accounts_cell(&pass->accounts, transfer->origin, transfer->move.cause + 1),
            .instance = part->owner->number,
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

/* Of the moves to the host, only an eviction keeps a GPU waiting. */
static bool shares_stall(const struct transfer *transfer) {
    return transfer->waiting == SIDE_GPU &&
           (transfer->move.direction != TO_HOST || transfer->move.cause == UM_CAUSE_EVICTION);
}

static inline void add_measures(struct pass *pass, const struct transfer *transfer,
                                struct instance *owner, uint64_t count, uint64_t bytes,
                                uint64_t copy_ns, uint32_t trips) {
    struct tally *const tally =
        accounts_tally(&pass->accounts, owner, transfer->origin,
                       MEASURE_MIGRATION + transfer->move.direction, transfer->move.cause + 1);
    tally->count += count;
    tally->bytes += bytes;
    tally->copy_ns += copy_ns;
    tally->peak = MAX(tally->peak, trips);
}

static inline void add_part(struct pass *pass, struct transfer *transfer, size_t index,
                            uint64_t count, uint64_t copy_ns, struct flows *flows) {
    const struct part *const part = &pass->owners.parts.items[index];
    if (transfer->move.cause == UM_CAUSE_USER_PREFETCH)
        find_call(pass, transfer, part);
    if (part->owner->kind != KIND_UNATTRIBUTED) {
        if (flows->gap != GAP_NONE)
            losses_weigh_gap(&pass->losses, &pass->catalog, root_of(part->owner), flows->gap);
        add_flows(pass, transfer, index, flows);
        if (shares_stall(transfer))
            stalls_add_bytes(
                &pass->stalls, transfer->origin.device_slot, part->owner, transfer->move.cause,
                prorate(transfer->event->migration.bytes, part->bytes, transfer->owned_bytes),
                part->bytes, flows);
    }
    add_measures(pass, transfer, part->owner, count, part->bytes, copy_ns, flows->trips);
    count_seen(pass, part->owner, transfer->event->migration.direction);
    if (pass->accounts.observer && !pass->accounts.is_paused)
        observe(pass, transfer, part);
}

static inline void begin_move(struct pass *pass, const struct transfer *transfer,
                              const struct part *part) {
    struct instance *const root = history_begin(&pass->allocations, part->owner);
    if (!root->has_migrated)
        root->has_migrated = root->is_initialised = true;
    if (root->has_first_touch && transfer->move.direction == TO_GPU)
        history_disprove_touch(&pass->allocations, root, part->address);
}

static inline void keep_companion(struct pass *pass, const struct um_event *event,
                                  struct instance *owner) {
    struct instance *const last = pass->companion.owner;
    pass->companion = (struct companion){owner, event->migration.address / DRIVER_BLOCK_SIZE,
                                         event->time, event->migration.direction};
    if (owner == last)
        return;
    if (owner)
        owner->references++;
    if (last)
        accounts_release(&pass->accounts, last);
}

void migrations_finish(struct pass *pass) {
    keep_companion(pass, &(struct um_event){0}, NULL);
    map_finish(&pass->rows_counted);
}

/* Returns whether this is the first part of the migration that goes to a row. */
static bool claim_row(struct pass *pass, uint64_t row) {
    return map_exchange(&pass->rows_counted, row, pass->shared_migrations) !=
           pass->shared_migrations;
}

static void count_shared(struct pass *pass, const struct transfer *transfer,
                         struct instance *owner) {
    accounts_tally(&pass->accounts, owner, transfer->origin,
                   MEASURE_SHARED_MIGRATION + transfer->move.direction, transfer->move.cause + 1)
        ->count++;
}

static uint64_t owned_bytes_of(const struct part *part) {
    return part->owner->kind == KIND_UNATTRIBUTED ? 0 : part->bytes;
}

/* The copy time of a migration's first bytes. Many small owners get under a nanosecond each, so
 * each migration rounds at another point, or the same owners would always lose theirs. */
static uint64_t time_until(const struct pass *pass, const struct transfer *transfer,
                           uint64_t bytes) {
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const unsigned __int128 all = MAX(transfer->owned_bytes, 1);
    const unsigned __int128 rounding = all * (pass->shared_migrations * golden_ratio) >> 64;
    return (uint64_t)(((unsigned __int128)transfer->event->migration.duration * bytes + rounding) /
                      all);
}

/* The time goes to the owners alone, since padding moves only because they do. */
static void add_parts(struct pass *pass, struct transfer *transfer) {
    const struct um_migration *const record = &transfer->event->migration;
    const struct part *const parts = pass->owners.parts.items;
    size_t largest = 0;
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        transfer->owned_bytes -= parts[i].bytes - owned_bytes_of(&parts[i]);
        largest = parts[i].bytes > parts[largest].bytes ? i : largest;
        if (owned_bytes_of(&parts[i]) > 0)
            begin_move(pass, transfer, &parts[i]);
    }
    if (pass->rows_counted.count > ROWS_REMEMBERED)
        map_finish(&pass->rows_counted);
    pass->shared_migrations++;
    claim_row(pass, accounts_row(&pass->accounts, parts[largest].owner));
    struct flows flows;
    uint64_t bytes_done = 0, time_done = 0;
    for (size_t i = 0; i < pass->owners.parts.count; i++) {
        const uint64_t owned = owned_bytes_of(&parts[i]);
        bytes_done += owned;
        const uint64_t copy_ns = time_until(pass, transfer, bytes_done) - time_done;
        time_done += copy_ns;
        pages_classify(&pass->allocations.pages, parts[i].address, parts[i].address + owned,
                       &transfer->move, &flows);
        add_part(pass, transfer, i, i == largest, copy_ns, &flows);
        if (claim_row(pass, accounts_row(&pass->accounts, parts[i].owner)))
            count_shared(pass, transfer, parts[i].owner);
    }
    pages_move(&pass->allocations.pages, record->address, record->address + record->bytes,
               &transfer->move, &flows);
    keep_companion(pass, transfer->event, owners_main_part(&pass->owners));
}

/* The allocation that a record of padding moves with, or NULL. Overwrites pass->owners.parts. */
static struct instance *companion_of(struct pass *pass, const struct um_event *event) {
    const struct um_migration *const record = &event->migration;
    const uint64_t block = record->address / DRIVER_BLOCK_SIZE;
    const struct companion *const last = &pass->companion;
    if (record->cause == UM_CAUSE_FAULT || record->address == 0)
        return NULL;
    if (last->owner && last->block == block && last->direction == record->direction &&
        event->time - last->time <= COMPANION_NS)
        return last->owner;
    const struct event_ring *const ahead = &pass->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + COMPANIONS_SEARCHED); i++) {
        const struct um_event *const next = ring_at(ahead, i);
        if (next->time - event->time > COMPANION_NS)
            break;
        if (next->type != UM_EVENT_MIGRATION || next->migration.direction != record->direction ||
            next->migration.address / DRIVER_BLOCK_SIZE != block)
            continue;
        struct instance *const owner =
            owners_main(&pass->owners, next->migration.address, next->migration.bytes, event->time);
        if (owner->kind != KIND_UNATTRIBUTED)
            return owner;
    }
    return NULL;
}

/* Without a companion it is no padding, but memory whose allocation was not seen. */
static void add_unowned(struct pass *pass, struct transfer *transfer) {
    const struct um_migration *const record = &transfer->event->migration;
    struct flows none = {0};
    transfer->owned_bytes = 0;
    add_part(pass, transfer, 0, 1, 0, &none);
    struct instance *const companion = companion_of(pass, transfer->event);
    struct instance *const payer = companion ? companion : pass->owners.nobody;
    add_measures(pass, transfer, payer, 0, 0, record->duration, 0);
    if (shares_stall(transfer))
        stalls_add_bytes(&pass->stalls, transfer->origin.device_slot, payer, transfer->move.cause,
                         record->bytes, 0, &none);
    if (!companion)
        transfer->owned_bytes = record->bytes;
}

/* Where records may be missing, a launch must be taken for its kernel. */
static uint64_t kernels_ended_on(const struct pass *pass, uint32_t device_slot) {
    if (!(pass->catalog.process_values.features & UM_FEATURE_OPERATIONS))
        return UINT64_MAX;
    const uint64_t ended = operations_on(&pass->operations, device_slot).ended;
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
                 .ordinal = record->device,
                 .peer = record->peer,
                 .is_counted = !pass->accounts.is_paused},
        .owned_bytes = record->bytes};
    pass->losses.migrations++;
    find_origin(pass, &transfer);
    pass->has_prefetched |= transfer.move.cause == UM_CAUSE_USER_PREFETCH;
    if (pass->has_prefetched)
        transfer.move.kernels_ended = kernels_ended_on(pass, transfer.origin.device_slot);
    pass->has_evicted |= transfer.move.cause == UM_CAUSE_EVICTION;
    if (pass->has_evicted) {
        transfer.crowding =
            pages_crowding(&pass->allocations.pages, record->address, &transfer.move);
        limit_check(&pass->catalog.passed, LIMIT_COUNTED_GPUS,
                    transfer.move.cause == UM_CAUSE_EVICTION && record->device >= GPUS_COUNTED);
    }
    if (record->bytes > TRACKED_RECORD_MAX && record->address != 0)
        limit_check(&pass->catalog.passed, LIMIT_RECORD_SIZE, true);
    if (transfer.waiting == SIDE_GPU)
        count_faulting_kernel(pass);
    owners_split(&pass->owners, record->address, record->bytes, event->time);
    const struct part *const first = pass->owners.parts.items;
    if (pass->owners.parts.count > 1) {
        add_parts(pass, &transfer);
    } else if (first->owner->kind == KIND_UNATTRIBUTED) {
        add_unowned(pass, &transfer);
    } else {
        struct flows flows;
        begin_move(pass, &transfer, first);
        pages_move(&pass->allocations.pages, first->address, first->address + first->bytes,
                   &transfer.move, &flows);
        add_part(pass, &transfer, 0, 1, record->duration, &flows);
        keep_companion(pass, event, first->owner);
    }
    if (!pass->accounts.is_paused)
        waits_add_migration(&pass->waits, event, transfer.waiting, transfer.origin.device_slot,
                            transfer.owned_bytes == 0);
}
