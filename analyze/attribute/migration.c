/* A migration is handled in four steps. origin.c finds the code that caused it and the side that
 * waits for it. Its range is split among the arrays that it covers. The page table then says what
 * the move was for each part, such as a first arrival or a return. Last, each array is charged its
 * bytes and its share of the time.
 *
 * The driver moves whole pages, so a record can also cover space that belongs to no array. That is
 * called padding here. Its bytes stay unattributed, and its time goes to the arrays that it moved
 * with.
 *
 * The records of a batch (see batches.h) take the first step together. They take the others
 * together too, unless something tells their pages apart. */
#include "analyze/attribute/migration.h"

#include "analyze/attribute/batches.h"
#include "analyze/pages/moves.h"

enum { ROWS_REMEMBERED = 1 << 14 };

static void observe(const struct scene *scene, const struct transfer *transfer,
                    const struct part *part, uint64_t copy_ns) {
    const struct um_event *const event = transfer->batch.main;
    scene->accounts.observer->see(
        scene->accounts.observer->context,
        &(struct observation){
            .kind = SEEN_MIGRATION,
            .start = event->time,
            .end = range_end(event->time, event->migration.duration),
            .cell = accounts_cell(&scene->accounts, transfer->origin, transfer->move.cause + 1),
            .instance = part->owner->number,
            .direction = transfer->move.direction,
            .address = part->address,
            .bytes = part->bytes,
            .copy_ns = copy_ns});
}

/* One record can span the ranges of two calls. Padding goes with the part before it. */
static void find_call(struct migrations *migrations, struct transfer *transfer,
                      const struct part *part) {
    struct um_event piece = {.time = transfer->batch.main->time,
                             .migration = transfer->batch.main->migration};
    if (part->owner->kind != KIND_UNATTRIBUTED) {
        piece.migration.address = part->address;
        piece.migration.bytes = part->bytes;
    } else if (transfer->origin.context.number != 0) {
        return;
    }
    const struct context_id context = hints_serve(migrations->origins.hints, &piece, part);
    transfer->origin.context = context.number ? context : transfer->origin.context;
}

/* Of the moves to the host, only an eviction keeps a GPU waiting. */
static bool shares_stall(const struct transfer *transfer) {
    return transfer->waiting == SIDE_GPU &&
           (transfer->move.direction != TO_HOST || transfer->move.cause == UM_CAUSE_EVICTION);
}

static inline void add_measures(struct scene *scene, const struct transfer *transfer,
                                struct instance *owner, uint64_t count, uint64_t bytes,
                                uint64_t copy_ns, uint32_t trips) {
    struct tally *const tally =
        accounts_tally(&scene->accounts, owner, transfer->origin,
                       MEASURE_MIGRATION + transfer->move.direction, transfer->move.cause + 1);
    tally->count += count;
    tally->bytes += bytes;
    tally->copy_ns += copy_ns;
    tally->peak = MAX(tally->peak, trips);
}

static inline void add_part(struct migrations *migrations, struct transfer *transfer, size_t index,
                            uint32_t advice, uint64_t count, uint64_t copy_ns,
                            struct flows *flows) {
    struct scene *const scene = migrations->scene;
    const struct part *const part = &scene->owners.parts.items[index];
    if (transfer->move.cause == UM_CAUSE_USER_PREFETCH)
        find_call(migrations, transfer, part);
    const uint32_t trips = flows->trips;
    if (part->owner->kind != KIND_UNATTRIBUTED) {
        add_flows(&migrations->keeper, transfer, index, advice, flows);
        if (flows->gap != GAP_NONE)
            losses_weigh_gap(&scene->seen.losses, &scene->catalog, root_of(part->owner),
                             flows->gap);
        if (shares_stall(transfer))
            stalls_add_bytes(&scene->stalls, transfer->waiter,
                             &(struct stalled_bytes){part->owner, advice, transfer->move.cause,
                                                     prorate(transfer->batch.main->migration.bytes,
                                                             part->bytes, transfer->owned_bytes),
                                                     part->bytes, flows, 0});
    }
    add_measures(scene, transfer, part->owner, count, part->bytes, copy_ns, trips);
    count_seen(scene, part->owner, transfer->batch.main->migration.direction);
    if (scene->accounts.observer && !scene->accounts.is_paused)
        observe(scene, transfer, part, copy_ns);
}

static inline void begin_move(struct scene *scene, const struct transfer *transfer,
                              const struct part *part) {
    struct instance *const root = history_begin(&scene->allocations, part->owner);
    if (!root->has_migrated)
        root->has_migrated = root->is_initialised = true;
    if (root->has_first_touch && transfer->move.direction == TO_GPU) {
        const struct address_range share = share_of_block(root, part->address);
        pages_disprove_touch(&scene->allocations.pages, share.base, share.end);
    }
}

/* Also tells the move whether the part is under ReadMostly. */
static inline uint32_t advice_on(const struct scene *scene, struct transfer *transfer,
                                 const struct part *part) {
    const uint32_t advice = accounts_advice(&scene->accounts, root_of(part->owner), part->address,
                                            part->address + part->bytes);
    transfer->move.is_read_mostly = advice & HAS_READ_MOSTLY;
    return advice;
}

static inline void keep_companion(struct migrations *migrations, const struct um_event *event,
                                  struct instance *owner) {
    struct instance *const last = migrations->companion.owner;
    migrations->companion = (struct companion){owner, event->migration.address / DRIVER_BLOCK_SIZE,
                                               event->time, event->migration.direction};
    if (owner == last)
        return;
    if (owner)
        owner->references++;
    if (last)
        release_instance(&migrations->scene->accounts, last);
}

void migrations_init(struct migrations *migrations, struct cpu_side *cpu_side,
                     struct hints *hints) {
    struct scene *const scene = hints->scene;
    *migrations = (struct migrations){
        scene, .origins = {.scene = scene, .cpu_side = cpu_side, .hints = hints},
        .keeper = {.scene = scene, .hints = hints}};
}

void migrations_finish(struct migrations *migrations) {
    keep_companion(migrations, &(struct um_event){0}, NULL);
    map_finish(&migrations->rows_counted);
}

/* Returns whether this is the first part of the migration that goes to a row. */
static bool claim_row(struct migrations *migrations, uint64_t row) {
    return map_exchange(&migrations->rows_counted, row, migrations->shared) != migrations->shared;
}

static void count_shared(struct scene *scene, const struct transfer *transfer,
                         struct instance *owner) {
    accounts_tally(&scene->accounts, owner, transfer->origin,
                   MEASURE_SHARED_MIGRATION + transfer->move.direction, transfer->move.cause + 1)
        ->count++;
}

static uint64_t owned_bytes_of(const struct part *part) {
    return part->owner->kind == KIND_UNATTRIBUTED ? 0 : part->bytes;
}

/* A migration's copy time while its owners share it out. */
struct time_share {
    uint64_t duration, all_bytes;
    uint64_t bytes_done, time_done;
};

/* Gives one owner its share of the copy time, in whole nanoseconds. Where many small arrays share
 * a migration, plain rounding would always favour the same ones. So each owner remembers its
 * rounding error, and the next share corrects half of that error and half of this migration's. */
static uint64_t take_copy_time(struct time_share *share, struct instance *owner, uint64_t bytes) {
    enum { UNITS = 16 };
    const uint64_t left = share->duration - share->time_done;
    const uint64_t fine_duration = MIN(share->duration, INT64_MAX / UNITS / 4) * UNITS;
    const int64_t before = (int64_t)prorate(fine_duration, share->bytes_done, share->all_bytes);
    share->bytes_done += bytes;
    const int64_t due =
        (int64_t)prorate(fine_duration, share->bytes_done, share->all_bytes) - before;
    const int64_t fair =
        due + (owner->time_owed + before - (int64_t)(share->time_done * UNITS)) / 2;
    const uint64_t time = bytes == 0 ? 0
                          : share->bytes_done == share->all_bytes
                              ? left
                              : MIN((uint64_t)MAX(fair + MIN(before, UNITS / 2), 0) / UNITS, left);
    const int64_t owed =
        owner->time_owed + due - (int64_t)(MIN(time, INT64_MAX / UNITS / 4) * UNITS);
    owner->time_owed = (int8_t)MAX(MIN(owed, INT8_MAX), INT8_MIN);
    share->time_done += time;
    return time;
}

/* The time goes to the owners alone, since padding moves only because they do. */
static void add_parts(struct migrations *migrations, struct transfer *transfer) {
    struct scene *const scene = migrations->scene;
    const struct um_migration *const record = &transfer->batch.main->migration;
    const struct part *const parts = scene->owners.parts.items;
    size_t largest = 0;
    for (size_t i = 0; i < scene->owners.parts.count; i++) {
        transfer->owned_bytes -= parts[i].bytes - owned_bytes_of(&parts[i]);
        largest = parts[i].bytes > parts[largest].bytes ? i : largest;
        if (owned_bytes_of(&parts[i]) > 0)
            begin_move(scene, transfer, &parts[i]);
    }
    if (migrations->rows_counted.count > ROWS_REMEMBERED)
        map_finish(&migrations->rows_counted);
    migrations->shared++;
    claim_row(migrations, accounts_row(&scene->accounts, parts[largest].owner));
    struct flows flows;
    struct time_share share = {record->duration, transfer->owned_bytes, 0, 0};
    for (size_t i = 0; i < scene->owners.parts.count; i++) {
        const uint64_t owned = owned_bytes_of(&parts[i]);
        const uint64_t copy_ns = take_copy_time(&share, parts[i].owner, owned);
        const uint32_t advice = advice_on(scene, transfer, &parts[i]);
        pages_classify(&scene->allocations.pages, parts[i].address, parts[i].address + owned,
                       &transfer->move, &flows);
        add_part(migrations, transfer, i, advice, i == largest, copy_ns, &flows);
        if (claim_row(migrations, accounts_row(&scene->accounts, parts[i].owner)))
            count_shared(scene, transfer, parts[i].owner);
    }
    advice_on(scene, transfer, &parts[largest]);
    pages_move(&scene->allocations.pages, record->address, record->address + record->bytes,
               &transfer->move, &flows);
    keep_companion(migrations, transfer->batch.main, owners_main_part(&scene->owners));
}

/* The allocation that a record of padding moves with, or NULL. Overwrites
 * migrations->scene->owners.parts. */
static struct instance *companion_of(struct migrations *migrations, const struct um_event *event) {
    struct scene *const scene = migrations->scene;
    const struct um_migration *const record = &event->migration;
    const uint64_t block = record->address / DRIVER_BLOCK_SIZE;
    const struct companion *const last = &migrations->companion;
    if (record->cause == UM_CAUSE_FAULT || record->address == 0)
        return NULL;
    if (last->owner && last->block == block && last->direction == record->direction &&
        event->time - last->time <= COMPANION_NS)
        return last->owner;
    const struct event_ring *const ahead = &scene->window.ahead[UM_STREAM_UM];
    for (uint64_t i = ahead->head; i < MIN(ahead->tail, ahead->head + COMPANIONS_SEARCHED); i++) {
        const struct um_event *const next = ring_at(ahead, i);
        if (next->time - event->time > COMPANION_NS)
            break;
        if (next->type != UM_EVENT_MIGRATION || next->migration.direction != record->direction ||
            next->migration.address / DRIVER_BLOCK_SIZE != block)
            continue;
        struct instance *const owner = owners_main(&scene->owners, next->migration.address,
                                                   next->migration.bytes, event->time);
        if (owner->kind != KIND_UNATTRIBUTED)
            return owner;
    }
    return NULL;
}

/* Handles a record that covers no array. If it moved together with one, it is padding, and that
 * array pays for its time. Otherwise it is memory whose allocation was not recorded. */
static void add_unowned(struct migrations *migrations, struct transfer *transfer) {
    struct scene *const scene = migrations->scene;
    const struct um_migration *const record = &transfer->batch.main->migration;
    struct flows none = {0};
    transfer->owned_bytes = 0;
    add_part(migrations, transfer, 0, 0, 1, 0, &none);
    struct instance *const companion = companion_of(migrations, transfer->batch.main);
    struct instance *const payer = companion ? companion : scene->owners.nobody;
    add_measures(scene, transfer, payer, 0, 0, record->duration, 0);
    if (scene->accounts.observer && !scene->accounts.is_paused)
        scene->accounts.observer->see(
            scene->accounts.observer->context,
            &(struct observation){
                .kind = SEEN_UNOWNED_COPY,
                .start = transfer->batch.main->time,
                .cell = accounts_cell(&scene->accounts, transfer->origin, transfer->move.cause + 1),
                .instance = payer->number,
                .copy_ns = record->duration});
    if (shares_stall(transfer))
        stalls_add_bytes(
            &scene->stalls, transfer->waiter,
            &(struct stalled_bytes){payer, 0, transfer->move.cause, record->bytes, 0, &none, 0});
    if (!companion)
        transfer->owned_bytes = record->bytes;
}

/* When the last kernel on this GPU ended. If kernel records may be missing, any launch counts as a
 * kernel that ran. */
static uint64_t kernels_ended_on(const struct scene *scene, struct gpu_slot gpu) {
    if (!(scene->catalog.process_values.features & UM_FEATURE_OPERATIONS))
        return UINT64_MAX;
    const uint64_t ended = operations_on(&scene->operations, gpu).ended;
    return scene->catalog.may_lack_records ? MAX(ended, scene->operations.last_launch) : ended;
}

/* The move is filled field by field. Building it elsewhere and copying it stalls the processor,
 * which costs a tenth of the pass. */
static inline void begin_transfer(const struct scene *scene, struct transfer *transfer) {
    const struct um_migration *const record = &transfer->batch.main->migration;
    struct move *const move = &transfer->move;
    move->direction = record->direction == UM_COUNTER_HTOD   ? TO_GPU
                      : record->direction == UM_COUNTER_DTOH ? TO_HOST
                                                             : BETWEEN_GPUS;
    move->cause = record->cause < UM_CAUSE_COUNT ? record->cause : UM_CAUSE_UNKNOWN;
    move->gpu.number = record->device;
    move->peer.number = record->peer;
    move->time = transfer->batch.main->time;
    move->kernels_ended = 0;
    move->is_staged = move->is_read_mostly = false;
    move->sees_host_writes = scene->catalog.counters >> UM_COUNTER_CPU_FAULT & 1;
    transfer->owned_bytes = transfer->batch.bytes;
}

static inline void follow_call(const struct migrations *migrations, struct transfer *transfer) {
    struct accounts *const accounts = &migrations->scene->accounts;
    const struct um_event *const event = transfer->batch.main;
    const struct hint *const hint =
        accounts->follows_calls && transfer->move.cause == UM_CAUSE_USER_PREFETCH
            ? recent_hints_find(&migrations->origins.hints->recent, &event->migration, event->time)
            : NULL;
    accounts_follow(accounts, hint ? hint->context : transfer->origin.context);
    transfer->move.is_counted = !accounts->is_paused;
}

static NEVER_INLINE void add_record(struct migrations *migrations, struct transfer *transfer) {
    struct scene *const scene = migrations->scene;
    const struct um_event *const event = transfer->batch.main;
    const struct um_migration *const record = &event->migration;
    scene->seen.losses.migrations++;
    if (record->bytes > TRACKED_RECORD_MAX && record->address != 0)
        limit_check(&scene->catalog.passed, LIMIT_RECORD_SIZE, true);
    owners_split(&scene->owners, record->address, record->bytes, event->time);
    weigh_room(&migrations->keeper, transfer);
    const struct part *const first = scene->owners.parts.items;
    if (scene->owners.parts.count > 1) {
        add_parts(migrations, transfer);
    } else if (first->owner->kind == KIND_UNATTRIBUTED) {
        add_unowned(migrations, transfer);
    } else {
        struct flows flows;
        begin_move(scene, transfer, first);
        const uint32_t advice = advice_on(scene, transfer, first);
        pages_move(&scene->allocations.pages, first->address, first->address + first->bytes,
                   &transfer->move, &flows);
        add_part(migrations, transfer, 0, advice, 1, record->duration, &flows);
        keep_companion(migrations, event, first->owner);
    }
    if (!scene->accounts.is_paused)
        waits_add_migration(&scene->waits, &transfer->batch, transfer->waiting, transfer->waiter,
                            transfer->owned_bytes == 0);
}

/* Books a batch in one go, where that gives the same figures as booking each record. It does if the
 * batch lies in one array that has no neighbours or advice to tell its pages apart. */
static inline bool add_batch(struct migrations *migrations, struct transfer *transfer) {
    struct scene *const scene = migrations->scene;
    const struct batch *const batch = &transfer->batch;
    if (scene->accounts.observer ||
        !owners_split_as_before(&scene->owners, batch->records[0]->migration.address, batch->bytes))
        return false;
    const struct part *const part = scene->owners.parts.items;
    struct instance *const owner = part->owner;
    if (owner->parent || owner->shares_block || owner->has_advice)
        return false;
    struct flows flows;
    weigh_room(&migrations->keeper, transfer);
    begin_move(scene, transfer, part);
    if (!pages_move_batch(&scene->allocations.pages, batch, &transfer->move, &flows))
        return false;
    scene->seen.losses.migrations += batch->count;
    add_flows(&migrations->keeper, transfer, 0, 0, &flows);
    const struct um_migration *const faulted = &batch->main->migration;
    if (shares_stall(transfer))
        stalls_add_bytes(&scene->stalls, transfer->waiter,
                         &(struct stalled_bytes){owner, 0, UM_CAUSE_FAULT, batch->bytes,
                                                 batch->bytes, &flows,
                                                 batch->bytes - faulted->bytes});
    add_measures(scene, transfer, owner, 1, faulted->bytes, faulted->duration, flows.trips);
    transfer->move.cause = UM_CAUSE_DRIVER_PREFETCH;
    add_measures(scene, transfer, owner, batch->count - 1, batch->bytes - faulted->bytes,
                 batch->copy_ns - faulted->duration, flows.trips);
    count_seen(scene, owner, faulted->direction);
    keep_companion(migrations, batch->records[batch->count - 1], owner);
    if (!scene->accounts.is_paused)
        waits_add_migration(&scene->waits, batch, transfer->waiting, transfer->waiter, false);
    return true;
}

/* The later records go back into view, since padding looks ahead for its array. */
static NEVER_INLINE void add_each_record(struct migrations *migrations,
                                         const struct transfer *transfer) {
    struct event_ring *const ahead = &migrations->scene->window.ahead[UM_STREAM_UM];
    ahead->head -= transfer->batch.count;
    for (size_t i = 0; i < transfer->batch.count; i++) {
        ahead->head++;
        const struct um_event *const event = transfer->batch.records[i];
        struct transfer one = *transfer;
        begin_batch(&one.batch, event);
        one.owned_bytes = event->migration.bytes;
        one.move.cause = event->migration.cause;
        one.move.time = event->time;
        add_record(migrations, &one);
    }
}

void apply_migration(struct migrations *migrations, const struct um_event *event) {
    struct scene *const scene = migrations->scene;
    const struct um_migration *const record = &event->migration;
    if (record->direction != UM_COUNTER_HTOD && record->direction != UM_COUNTER_DTOH &&
        record->direction != UM_COUNTER_DTOD)
        return;
    struct transfer transfer;
    begin_batch(&transfer.batch, event);
    complete_batch(scene, &transfer.batch);
    begin_transfer(scene, &transfer);
    find_origin(&migrations->origins, &transfer);
    follow_call(migrations, &transfer);
    migrations->has_prefetched |= transfer.move.cause == UM_CAUSE_USER_PREFETCH;
    if (migrations->has_prefetched)
        transfer.move.kernels_ended = kernels_ended_on(scene, transfer.origin.gpu);
    if (transfer.waiting == SIDE_GPU)
        count_faulting_kernel(scene);
    if (transfer.batch.count == 1)
        add_record(migrations, &transfer);
    else if (!add_batch(migrations, &transfer))
        add_each_record(migrations, &transfer);
}
