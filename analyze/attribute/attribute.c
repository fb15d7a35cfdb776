/* The pass goes through a log's events once, in order of time, and keeps a scene: which arrays are
 * live, where their pages are, and which code each thread and GPU is running. Each fault or
 * migration is charged to the array and the code that the scene gives at that moment.
 *
 * The GPU's clock can be a few milliseconds off the host's, so a migration can be stamped before
 * the call that caused it. Host events are therefore seen twice. `announce` gets them while they
 * are still a little ahead, and `apply` when their time has come.
 *
 * Nearly all events are the driver's. Between two other events they make a streak, which an inner
 * loop takes without asking again what else is due. */
#include "analyze/attribute/attribute.h"

#include "analyze/attribute/copies.h"
#include "analyze/attribute/coverage.h"
#include "analyze/attribute/gpu_side.h"
#include "analyze/attribute/in_place.h"
#include "analyze/attribute/migration.h"
#include "analyze/attribute/mitigations.h"
#include "analyze/attribute/residency.h"
#include "analyze/attribute/times.h"
#include "analyze/attribute/window.h"
#include "analyze/cost/hindsight.h"
#include "analyze/pages/gaps.h"

#include <stdlib.h>

enum { PROGRESS_EVERY = 1 << 16 };

/* The scene, and what each handler keeps for itself. */
struct pass {
    struct scene scene;
    struct regions regions_ahead; /* as of the host events in view, for launches and calls */
    struct cpu_side cpu_side;
    struct hints hints;
    struct in_place in_place;
    struct migrations migrations;
    struct mitigations mitigations;
    struct sweeps sweeps;
    struct times times;
    struct window window;
    struct log_coverage coverage;
    uint64_t events_shown; /* as progress */
};

static struct place place_ahead(struct pass *pass, uint32_t thread) {
    struct place place = regions_of_caller(&pass->regions_ahead, thread);
    place.is_outside = pass->window.is_closed_ahead;
    return place;
}

static void announce(void *context, const struct um_event *event) {
    struct pass *const pass = context;
    switch (event->type) {
    case UM_EVENT_ALLOCATE:
        allocation_map_announce(&pass->scene.allocations, event);
        break;
    case UM_EVENT_PUSH:
    case UM_EVENT_POP:
    case UM_EVENT_RANGE_START:
    case UM_EVENT_RANGE_END:
        regions_apply(&pass->regions_ahead, event);
        break;
    case UM_EVENT_LAUNCH:
        operations_launch(&pass->scene.operations, event, place_ahead(pass, event->launch.thread));
        break;
    case UM_EVENT_PASSED:
    case UM_EVENT_SCAN:
        passed_announce(&pass->scene.passed, event);
        break;
    case UM_EVENT_CALL:
        hints_announce_call(&pass->hints, event, place_ahead(pass, event->call.thread));
        break;
    case UM_EVENT_WINDOW:
        window_announce(&pass->window, event);
        break;
    case UM_EVENT_FAULT_SAMPLE:
        announce_fault_sample(&pass->cpu_side, event);
        break;
    default:
        break;
    }
}

static void leave_region(void *context, const struct left_region *left) {
    struct pass *const pass = context;
    uint64_t wall_ns = 0;
    if (!window_holds_region(&pass->window, left, &wall_ns))
        return;
    times_add_region(&pass->times, left->region, wall_ns);
    if (wall_ns == left->end - left->start)
        repeats_add_region(&pass->scene.waits.repeats, left, step_of(&pass->scene));
}

static void apply_operation(struct pass *pass, const struct um_event *event) {
    if (pass->scene.accounts.follows_calls)
        pass->scene.accounts.is_paused =
            operations_is_outside(&pass->scene.operations, &event->operation);
    if (event->operation.kind == UM_OPERATION_KERNEL && !pass->scene.accounts.is_paused)
        times_add_kernel(&pass->times, operations_code(&pass->scene.operations, &event->operation),
                         event->operation.duration);
    pages_begin_work(&pass->scene.allocations.pages, event->time);
    const uint64_t launch = operations_start(&pass->scene.operations, event);
    recent_hints_wake(&pass->hints.recent, launch);
    waits_start_operation(&pass->scene.waits, event,
                          catalog_gpu(&pass->scene.catalog, event->operation.device),
                          operations_label(&pass->scene.operations, launch));
    in_place_see_operation(&pass->in_place, event, launch);
    if (event->operation.kind == UM_OPERATION_MEMCPY)
        apply_copy(&pass->scene, &event->operation);
}

static inline void apply_drivers(struct pass *pass, const struct um_event *event) {
    if (event->type == UM_EVENT_MIGRATION)
        apply_migration(&pass->migrations, event);
    else if (event->type == UM_EVENT_GPU_FAULT)
        apply_gpu_fault(&pass->scene, event);
    else if (event->type == UM_EVENT_CPU_FAULT)
        apply_cpu_fault(&pass->cpu_side, event);
    else
        apply_mitigation(&pass->mitigations, event);
}

static void apply(struct pass *pass, const struct um_event *event) {
    switch (event->type) {
    case UM_EVENT_ALLOCATE:
        if (event->allocate.thread != 0)
            regions_see_caller(&pass->scene.regions, event->allocate.thread);
        allocation_map_apply(&pass->scene.allocations, event);
        break;
    case UM_EVENT_FREE:
    case UM_EVENT_PIECE:
    case UM_EVENT_PIECE_RESIZE:
    case UM_EVENT_PIECE_END:
    case UM_EVENT_NAME:
        allocation_map_apply(&pass->scene.allocations, event);
        break;
    case UM_EVENT_PUSH:
    case UM_EVENT_RANGE_START:
        pass->scene.regions.window = window_reading_at(&pass->window, event->time);
        regions_apply(&pass->scene.regions, event);
        break;
    case UM_EVENT_POP:
    case UM_EVENT_RANGE_END:
    case UM_EVENT_MARK:
    case UM_EVENT_THREAD_END:
        regions_apply(&pass->scene.regions, event);
        break;
    case UM_EVENT_LAUNCH:
        regions_see_caller(&pass->scene.regions, event->launch.thread);
        pass->scene.operations.last_launch = pass->scene.waits.repeats.last_launch = event->time;
        pass->scene.operations.last_launch_stack = event->launch.stack;
        break;
    case UM_EVENT_CALL:
        hints_apply_call(&pass->hints, event,
                         regions_of_caller(&pass->scene.regions, event->call.thread));
        break;
    case UM_EVENT_DEVICE_MEMORY:
        device_memory_apply(&pass->scene.device_memory, &pass->scene.catalog.stacks,
                            &event->device_memory);
        break;
    case UM_EVENT_OPERATION:
        apply_operation(pass, event);
        break;
    case UM_EVENT_FAULT_SAMPLE:
        apply_fault_sample(&pass->cpu_side, event);
        break;
    case UM_EVENT_FAULT_FLOOD:
        pass->cpu_side.is_in_flood = event->fault_flood.has_begun;
        break;
    case UM_EVENT_WINDOW:
        window_apply(&pass->window, event);
        break;
    case UM_EVENT_RESIDENCY:
        apply_residency(&pass->scene, &pass->sweeps, event);
        break;
    default:
        apply_drivers(pass, event);
        break;
    }
}

static void pass_init(struct pass *pass, struct read_ahead *source,
                      const struct observer *observer) {
    const struct catalog *const catalog = &pass->scene.catalog;
    event_window_init(&pass->scene.window, source, announce, pass);
    accounts_init(&pass->scene.accounts, &pass->scene.catalog, observer);
    allocation_map_init(&pass->scene.allocations, &pass->scene.accounts);
    owners_init(&pass->scene.owners, &pass->scene.allocations,
                catalog->process_key.origin != UM_ORIGIN_COLLECTOR &&
                    !(catalog->process_values.features & UM_FEATURE_ALLOCATIONS));
    pass->scene.regions =
        (struct regions){&pass->scene.catalog, &pass->scene.accounts.shortlist,
                         .observer = observer, .leave = leave_region, .context = pass};
    pass->times.catalog = catalog;
    pass->regions_ahead =
        (struct regions){&pass->scene.catalog, &pass->scene.accounts.shortlist, .observer = NULL};
    operations_init(&pass->scene.operations, &pass->scene.accounts);
    passed_init(&pass->scene.passed);
    pass->scene.waits.accounts = &pass->scene.accounts;
    pass->scene.waits.repeats.observer = observer;
    pass->scene.stalls = (struct stalls){.accounts = &pass->scene.accounts,
                                         .allocations = &pass->scene.allocations,
                                         .waits = &pass->scene.waits};
    pass->hints.scene = pass->in_place.scene = pass->coverage.scene = &pass->scene;
    pass->mitigations = (struct mitigations){.scene = &pass->scene, .cpu_side = &pass->cpu_side};
    migrations_init(&pass->migrations, &pass->cpu_side, &pass->hints);
}

static void record_room(const struct scene *scene) {
    struct room_values room = scene->accounts.capacity.room;
    room.device_bytes = scene->device_memory.most_bytes;
    room.device_site_bytes = scene->device_memory.most_of_a_line;
    room.allocated_bytes = scene->allocations.peak_managed_bytes + scene->device_memory.peak_bytes;
    room.held_bytes = scene->allocations.pages.most_resident * DRIVER_BLOCK_SIZE +
                      scene->device_memory.peak_bytes;
    room.temporary_bytes = lineages_temporary_bytes(&scene->accounts.book.lineages);
    if (room.room_bytes > 0 || room.temporary_bytes > 0)
        profile_add(scene->catalog.profile, TABLE_ROOMS,
                    &(struct room_key){scene->device_memory.that_line}, &room);
}

static void pass_finish(struct pass *pass, const struct log_state *state,
                        const struct process_values *process) {
    waits_finish(&pass->scene.waits);
    migrations_finish(&pass->migrations);
    regions_close(&pass->scene.regions, state->last_time,
                  state->has_end && state->damaged_blocks == 0);
    regions_finish(&pass->scene.regions);
    regions_finish(&pass->regions_ahead);
    owners_finish(&pass->scene.owners);
    allocation_map_finish(&pass->scene.allocations);
    close_with_hindsight(&pass->scene.accounts, &pass->scene.waits.repeats, process);
    repeats_finish(&pass->scene.waits.repeats);
    record_room(&pass->scene);
    silence_finish(&pass->coverage.silence);
    device_memory_finish(&pass->scene.device_memory);
    mitigations_finish(&pass->mitigations);
    times_finish(&pass->times);
    operations_finish(&pass->scene.operations);
    passed_finish(&pass->scene.passed);
    cpu_side_finish(&pass->cpu_side);
    in_place_finish(&pass->in_place);
    hints_finish(&pass->hints);
    accounts_finish(&pass->scene.accounts);
    limits_note(pass->scene.catalog.passed, pass->scene.catalog.profile,
                pass->scene.catalog.process);
}

/* CUPTI before 13.0 Update 1 hands over the records that it could not complete. */
static bool is_undated(const struct pass *pass, const struct um_event *event) {
    return event->time == 0 && pass->scene.catalog.start_time > 0 &&
           um_event_stream(event->type) == UM_STREAM_UM;
}

static bool is_gpu_work(const struct um_event *event) {
    return event->type == UM_EVENT_OPERATION || event->type == UM_EVENT_GPU_FAULT ||
           (event->type == UM_EVENT_MIGRATION && event->migration.direction != UM_COUNTER_DTOH);
}

static bool may_move_pages(const struct um_event *event) {
    return um_event_stream(event->type) >= UM_STREAM_UM || event->type == UM_EVENT_CALL ||
           event->type == UM_EVENT_WINDOW || event->type == UM_EVENT_PIECE_RESIZE;
}

static inline void watch_for_work(struct pass *pass, const struct um_event *event) {
    if (pass->scene.seen.first_gpu_work == 0 && is_gpu_work(event)) {
        pass->scene.seen.first_gpu_work = event->time;
        window_see_first_work(&pass->window, event->time);
    }
}

/* Does what is due before an event, and begins a streak. That is empty unless the event is the
 * driver's. */
static void prepare_for(struct pass *pass, const struct um_event *event) {
    struct scene *const scene = &pass->scene;
    const bool is_drivers = um_event_stream(event->type) == UM_STREAM_UM;
    waits_advance(&scene->waits, event->time);
    const uint64_t window_edge = window_before_event(&pass->window, event);
    if (!pass->coverage.has_driver_record)
        silence_see(&pass->coverage.silence, &scene->allocations, event);
    pass->coverage.has_driver_record |= is_drivers;
    scene->page_version += may_move_pages(event);
    scene->streak++;
    const uint64_t next_due = MIN(scene->window.horizon, scene->waits.next_end - 1);
    scene->steady_until = is_drivers ? MIN(next_due, window_edge) : 0;
}

static void show_progress(struct pass *pass, const struct attribute_options *options) {
    uint64_t events = 0;
    for (enum um_stream stream = UM_STREAM_HOST; stream < UM_STREAM_COUNT; stream++)
        events += pass->scene.window.ahead[stream].head;
    if (events - pass->events_shown < PROGRESS_EVERY)
        return;
    pass->events_shown = events;
    options->progress(options->progress_context, read_ahead_share_done(pass->scene.window.source));
}

static void run(struct pass *pass, const struct attribute_options *options) {
    struct scene *const scene = &pass->scene;
    window_init(&pass->window, scene, options);
    pass->coverage.window = &pass->window;
    for (const struct um_event *event; (event = event_window_next(&scene->window));) {
        if (is_undated(pass, event)) {
            pass->coverage.undated_events++;
            continue;
        }
        stalls_advance(&scene->stalls, event->time);
        prepare_for(pass, event);
        watch_for_work(pass, event);
        apply(pass, event);
        if (pass->window.is_recorded)
            window_after_event(&pass->window, event);
        while (
            (event = ring_take_before(&scene->window.ahead[UM_STREAM_UM], scene->steady_until))) {
            stalls_advance(&scene->stalls, event->time);
            watch_for_work(pass, event);
            apply_drivers(pass, event);
        }
        if (options->progress)
            show_progress(pass, options);
    }
}

bool attribute_log(struct profile *profile, int file, const char *path,
                   const struct attribute_options *options, struct failure *failure) {
    struct log_reader *const reader = log_reader_create(file, failure);
    if (!reader)
        return false;
    struct pass *const pass = allocate(1, sizeof *pass);
    bool is_fine = catalog_init(&pass->scene.catalog, profile, reader, options, failure);
    if (pass->scene.catalog.is_wanted) {
        cpu_side_init(&pass->cpu_side, &pass->scene, file);
        struct read_ahead *const source = read_ahead_create(reader, options->has_spare_core);
        pass_init(pass, source, options->observer);
        run(pass, options);
        read_ahead_destroy(source);
        const struct log_state state = log_reader_state(reader);
        stalls_finish(&pass->scene.stalls);
        const struct process_values process = record_coverage(&pass->coverage, &state, path);
        pass_finish(pass, &state, &process);
        if (state.is_past_limits)
            is_fine = FAIL(failure, "its blocks that overlap in time pass the limit of 1 GiB");
    }
    catalog_finish(&pass->scene.catalog);
    free(pass);
    log_reader_destroy(reader);
    return is_fine;
}
