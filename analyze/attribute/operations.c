#include "analyze/attribute/operations.h"

#include <stdlib.h>
#include <string.h>

struct launch {
    uint64_t time, queue;
    struct place place;
    uint32_t correlation;
    uint32_t log_stack;
    bool has_begun;
};

void operations_init(struct operations *operations, struct accounts *accounts) {
    *operations =
        (struct operations){.accounts = accounts, .launches.item_size = sizeof(struct launch)};
}

void operations_finish(struct operations *operations) {
    deque_finish(&operations->launches);
    map_finish(&operations->correlations);
    map_finish(&operations->queues);
    free(operations->devices.items);
    free(operations->running.items);
}

static struct launch *launch_at(const struct operations *operations, uint64_t token) {
    return token > operations->launches.head ? deque_at(&operations->launches, token - 1) : NULL;
}

static struct launch *find_launch(const struct operations *operations, uint32_t correlation) {
    return launch_at(operations, map_get(&operations->correlations, correlation).number);
}

static void forget(struct map *map, uint64_t key, uint64_t token) {
    if (map_get(map, key).number == token)
        map_remove(map, key);
}

void operations_launch(struct operations *operations, const struct um_event *event,
                       struct place place) {
    const struct um_launch *const launch = &event->launch;
    struct deque *const launches = &operations->launches;
    if (deque_count(launches) == LAUNCHES_KEPT) {
        const struct launch *const oldest = deque_at(launches, launches->head++);
        operations->has_lost_pending |= !oldest->has_begun;
        forget(&operations->correlations, oldest->correlation, launches->head);
        forget(&operations->queues, oldest->queue, launches->head);
    }
    *(struct launch *)deque_push(launches) = (struct launch){
        event->time, launch->queue, place, launch->correlation, launch->stack, false};
    if (operations->follows_rest)
        operations->first_after_rest = launch->correlation;
    operations->follows_rest = false;
    stacks_note_launch(&operations->accounts->catalog->stacks, launch->stack);
    map_put_number(&operations->correlations, launch->correlation, launches->tail);
    map_put_number(&operations->queues, launch->queue, launches->tail);
}

/* Launches are not logged while recording is paused. Correlation ids only grow, so an id shows
 * whether a missing launch was made during such a pause. */
bool operations_is_outside(const struct operations *operations, const struct um_operation *record) {
    const struct launch *const launch = find_launch(operations, record->correlation);
    if (launch)
        return launch->place.is_outside;
    return operations->accounts->is_closed || operations->follows_rest ||
           (int32_t)(record->correlation - operations->first_after_rest) < 0;
}

typedef uint32_t kernel_namer(struct accounts *accounts, uint32_t log_id, bool is_mangled);

static uint32_t listed_name(struct accounts *accounts, uint32_t log_id, bool is_mangled) {
    return shortlist_kernel(&accounts->shortlist, log_id, is_mangled);
}

static uint32_t shown_name(struct accounts *accounts, uint32_t log_id, bool is_mangled) {
    return (is_mangled ? catalog_demangled : catalog_string)(accounts->catalog, log_id);
}

static uint32_t name_of(struct accounts *accounts, const struct um_operation *record,
                        const struct launch *launch, kernel_namer *namer) {
    struct interner *const strings = &accounts->catalog->profile->strings;
    if (record->kind != UM_OPERATION_KERNEL)
        return interner_add(strings, record->kind == UM_OPERATION_MEMSET ? "[memset]" : "[memcpy]");
    uint32_t name =
        launch && launch->place.log_label ? namer(accounts, launch->place.log_label, false) : 0;
    name = name ? name : namer(accounts, record->name, true);
    return name ? name : interner_add(strings, "[kernel]");
}

/* The context for tables. It leaves out the kernel's name for findings, because the list of those
 * is limited and is kept for kernels that had traffic. */
static struct context shown_context(struct accounts *accounts, const struct um_operation *record,
                                    const struct launch *launch) {
    struct context context = {0};
    if (launch)
        context = context_at(launch->place,
                             stacks_resolve(&accounts->catalog->stacks, launch->log_stack));
    if (accounts->catalog->shown & DIMENSION(KERNEL))
        context.detail.kernel = name_of(accounts, record, launch, shown_name);
    return context;
}

struct context_id operations_context_of(struct operations *operations,
                                        const struct um_operation *record) {
    struct accounts *const accounts = operations->accounts;
    const struct launch *const launch = find_launch(operations, record->correlation);
    limit_check(&accounts->catalog->passed, LIMIT_LAUNCHES,
                !launch && operations->has_lost_pending);
    struct context context = shown_context(accounts, record, launch);
    context.kernel = name_of(accounts, record, launch, listed_name);
    context.detail.is_outside = accounts->catalog->process_values.traits & PROCESS_HAS_WINDOW &&
                                operations_is_outside(operations, record);
    /* Kokkos has a label even for the memset with which a constructor zeroes its View. */
    if (record->kind == UM_OPERATION_MEMSET && launch && launch->place.log_label)
        context.kernel = listed_name(accounts, launch->place.log_label, false);
    if (record->kind == UM_OPERATION_MEMCPY)
        operations->copy_name = context.kernel;
    return accounts_context(accounts, context);
}

struct cell operations_code(struct operations *operations, const struct um_operation *record) {
    struct accounts *const accounts = operations->accounts;
    struct catalog *const catalog = accounts->catalog;
    const struct launch *const launch = catalog->shown & (DIMENSION(REGION) | DIMENSION(KERNEL))
                                            ? find_launch(operations, record->correlation)
                                            : NULL;
    return (struct cell){
        .region = launch ? launch->place.nesting.region : 0,
        .kernel =
            catalog->shown & DIMENSION(KERNEL) ? name_of(accounts, record, launch, shown_name) : 0,
        .device = catalog_device(catalog, catalog_gpu(catalog, record->device)).id};
}

static void drop_ended(struct operations *operations, uint64_t time) {
    struct running *const running = operations->running.items;
    size_t kept = 0;
    for (size_t i = 0; i < operations->running.count; i++) {
        if (running[i].end >= time)
            running[kept++] = running[i];
    }
    if (kept == RUNNING_MAX) {
        limit_check(&operations->accounts->catalog->passed, LIMIT_RUNNING, true);
        memmove(running, running + 1, --kept * sizeof *running);
    }
    operations->running.count = kept;
}

static void count_kernel(struct operations *operations, const struct running *running,
                         uint64_t start) {
    while (operations->devices.count <= running->gpu.number)
        VECTOR_PUSH(&operations->devices, (struct device_kernels){0});
    struct device_kernels *const kernels = &operations->devices.items[running->gpu.number];
    kernels->previous_start = kernels->start;
    kernels->start = start;
    operations->accounts->catalog->process_values.kernels++;
    if (running->record.kind != UM_OPERATION_KERNEL)
        return;
    if (!operations->accounts->is_paused || !operations->accounts->follows_calls)
        operations->accounts->catalog->process_values.traits |= PROCESS_RAN_KERNEL;
    kernels->ended = MAX(kernels->ended, running->end);
    operations->kernels_ended = MAX(operations->kernels_ended, running->end);
}

uint64_t operations_start(struct operations *operations, const struct um_event *event) {
    const struct um_operation *const record = &event->operation;
    struct accounts *const accounts = operations->accounts;
    const struct running running = {
        .end = record->is_unfinished ? UINT64_MAX : event->time + MIN(record->duration, INT64_MAX),
        .record = *record,
        .gpu = catalog_gpu(accounts->catalog, record->device)};
    operations->sole_until = 0;
    drop_ended(operations, event->time);
    operations->lone_start = operations->running.count == 0 ? event->time : 0;
    VECTOR_PUSH(&operations->running, running);
    if (record->kind != UM_OPERATION_MEMCPY)
        count_kernel(operations, &running, event->time);
    const uint64_t token = map_get(&operations->correlations, record->correlation).number;
    struct launch *const launch = launch_at(operations, token);
    if (launch)
        launch->has_begun = true;

    if (accounts->observer) {
        const struct context context = shown_context(accounts, record, launch);
        accounts->observer->see(
            accounts->observer->context,
            &(struct observation){.kind = SEEN_OPERATION,
                                  .start = event->time,
                                  .end = running.end,
                                  .cell = accounts_cell_of(accounts, context, running.gpu, 0),
                                  .stream = record->stream});
    }
    return token;
}

struct context_id operations_context_at(struct operations *operations, struct gpu_slot gpu,
                                        uint64_t time, bool *is_ambiguous) {
    struct running *chosen = NULL;
    *is_ambiguous = false;
    for (size_t i = 0; i < operations->running.count; i++) {
        struct running *const running = &operations->running.items[i];
        if (running->gpu.number != gpu.number || running->end < time)
            continue;
        const bool is_kernel = running->record.kind == UM_OPERATION_KERNEL;
        const bool has_kernel = chosen && chosen->record.kind == UM_OPERATION_KERNEL;
        if (has_kernel && !is_kernel)
            continue;
        /* One that ends at the very instant when the next begins does not overlap it. */
        *is_ambiguous = chosen && is_kernel == has_kernel && (*is_ambiguous || chosen->end > time);
        chosen = running;
    }
    if (!chosen)
        return (struct context_id){0};
    const struct context_id context = chosen->context.number
                                          ? chosen->context
                                          : operations_context_of(operations, &chosen->record);
    if (chosen->context.number == 0 && find_launch(operations, chosen->record.correlation))
        chosen->context = context;
    if (chosen->context.number != 0 && !*is_ambiguous) {
        operations->sole = (struct origin){context, gpu};
        operations->sole_until = chosen->end;
    }
    return context;
}

uint32_t operations_label(const struct operations *operations, uint64_t token) {
    const struct launch *const launch = launch_at(operations, token);
    return launch ? launch->place.log_label : 0;
}

uint64_t operations_launch_time(const struct operations *operations, uint64_t token) {
    const struct launch *const launch = launch_at(operations, token);
    return launch ? launch->time : 0;
}

uint64_t operations_queued(const struct operations *operations, uint64_t queue) {
    const uint64_t token = map_get(&operations->queues, queue).number;
    const struct launch *const launch = launch_at(operations, token);
    return launch && !launch->has_begun ? token : 0;
}
