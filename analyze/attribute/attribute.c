#include "analyze/attribute/attribute.h"

#include "analyze/attribute/pass.h"

#include <stdlib.h>

enum { PROGRESS_EVERY = 1 << 16 };

static void announce(void *context, const struct um_event *event) {
    struct pass *const pass = context;
    switch (event->type) {
    case UM_EVENT_ALLOCATE:
        allocation_map_announce(&pass->allocations, event);
        break;
    case UM_EVENT_PUSH:
    case UM_EVENT_POP:
    case UM_EVENT_RANGE_START:
    case UM_EVENT_RANGE_END:
        regions_apply(&pass->regions_ahead, event);
        break;
    case UM_EVENT_LAUNCH:
        operations_launch(&pass->operations, &event->launch,
                          regions_of_caller(&pass->regions_ahead, event->launch.thread));
        break;
    case UM_EVENT_CALL:
        announce_call(pass, event);
        break;
    case UM_EVENT_FAULT_SAMPLE:
        announce_fault_sample(pass, event);
        break;
    default:
        break;
    }
}

static bool wants_presence(const struct pass *pass) {
    return pass->presences.is_open && !pass->accounts.is_paused;
}

static void enter_region(struct pass *pass, const struct um_event *event, uint32_t thread) {
    regions_apply(&pass->regions, event);
    if (wants_presence(pass))
        presences_add(&pass->presences, pass->catalog.profile,
                      (struct presence){.region = regions_innermost(&pass->regions, thread)});
}

static void apply_operation(struct pass *pass, const struct um_event *event) {
    if (wants_presence(pass))
        presences_add(&pass->presences, pass->catalog.profile,
                      operations_presence(&pass->operations, &event->operation));
    pages_begin_work(&pass->allocations.pages, event->time);
    recent_hints_wake(&pass->hints, operations_start(&pass->operations, event));
    waits_start_operation(&pass->waits, event,
                          catalog_device_slot(&pass->catalog, event->operation.device));
    if (event->operation.kind == UM_OPERATION_MEMCPY && !pass->accounts.is_paused) {
        pass->catalog.process_values.explicit_bytes += event->operation.bytes;
        pass->catalog.process_values.explicit_ns += event->operation.duration;
    }
}

static void apply(struct pass *pass, const struct um_event *event) {
    switch (event->type) {
    case UM_EVENT_MIGRATION:
        apply_migration(pass, event);
        break;
    case UM_EVENT_GPU_FAULT:
        apply_gpu_fault(pass, event);
        break;
    case UM_EVENT_CPU_FAULT:
        apply_cpu_fault(pass, event);
        break;
    case UM_EVENT_THRASHING:
        apply_thrashing(pass, event);
        break;
    case UM_EVENT_THROTTLING:
        apply_throttling(pass, event);
        break;
    case UM_EVENT_REMOTE_MAP:
        apply_remote_map(pass, event);
        break;
    case UM_EVENT_ALLOCATE:
        if (event->allocate.thread != 0)
            regions_see_caller(&pass->regions, event->allocate.thread);
        allocation_map_apply(&pass->allocations, event);
        break;
    case UM_EVENT_FREE:
    case UM_EVENT_PIECE:
    case UM_EVENT_PIECE_RESIZE:
    case UM_EVENT_PIECE_END:
    case UM_EVENT_NAME:
        allocation_map_apply(&pass->allocations, event);
        break;
    case UM_EVENT_PUSH:
        enter_region(pass, event, event->push.thread);
        break;
    case UM_EVENT_RANGE_START:
        enter_region(pass, event, event->range_start.thread);
        break;
    case UM_EVENT_POP:
    case UM_EVENT_RANGE_END:
    case UM_EVENT_MARK:
    case UM_EVENT_THREAD_END:
        regions_apply(&pass->regions, event);
        break;
    case UM_EVENT_LAUNCH:
        regions_see_caller(&pass->regions, event->launch.thread);
        pass->operations.last_launch = event->time;
        break;
    case UM_EVENT_CALL:
        apply_call(pass, event);
        break;
    case UM_EVENT_DEVICE_MEMORY:
        room_apply_device_memory(&pass->room, &event->device_memory);
        break;
    case UM_EVENT_OPERATION:
        apply_operation(pass, event);
        break;
    case UM_EVENT_FAULT_SAMPLE:
        apply_fault_sample(pass, event);
        break;
    case UM_EVENT_FAULT_FLOOD:
        pass->is_in_flood = event->fault_flood.has_begun;
        break;
    case UM_EVENT_RESIDENCY:
        apply_residency(pass, event);
        break;
    default:
        break;
    }
}

static void pass_init(struct pass *pass, struct read_ahead *source,
                      const struct observer *observer) {
    const struct catalog *const catalog = &pass->catalog;
    event_window_init(&pass->window, source, announce, pass);
    accounts_init(&pass->accounts, &pass->catalog, observer);
    allocation_map_init(&pass->allocations, &pass->accounts);
    owners_init(&pass->owners, &pass->allocations,
                catalog->process_key.origin != UM_ORIGIN_COLLECTOR &&
                    !(catalog->process_values.features & UM_FEATURE_ALLOCATIONS));
    pass->regions =
        (struct regions){&pass->catalog, &pass->accounts.shortlist, .observer = observer};
    pass->regions_ahead =
        (struct regions){&pass->catalog, &pass->accounts.shortlist, .observer = NULL};
    operations_init(&pass->operations, &pass->accounts);
    pass->waits.accounts = pass->room.accounts = &pass->accounts;
    pass->stalls = (struct stalls){
        .accounts = &pass->accounts, .allocations = &pass->allocations, .waits = &pass->waits};
    cpu_side_init(pass);
}

static void pass_finish(struct pass *pass, const struct log_state *state) {
    waits_finish(&pass->waits);
    migrations_finish(pass);
    regions_close(&pass->regions, state->last_time, state->has_end && state->damaged_blocks == 0);
    regions_finish(&pass->regions);
    regions_finish(&pass->regions_ahead);
    owners_finish(&pass->owners);
    allocation_map_finish(&pass->allocations);
    const struct process_values burden =
        burden_values(&pass->accounts.burden, pass->catalog.process_values.explicit_stall_ns);
    profile_add(pass->catalog.profile, TABLE_PROCESSES, &pass->catalog.process_key, &burden);
    silence_finish(&pass->silence);
    room_finish(&pass->room);
    presences_finish(&pass->presences);
    operations_finish(&pass->operations);
    cpu_side_finish(pass);
    recent_hints_finish(&pass->hints);
    accounts_finish(&pass->accounts);
    limits_note(pass->catalog.passed, pass->catalog.profile, pass->catalog.process);
}

/* CUPTI before 13.0 Update 1 hands over the records that it could not complete. */
static bool is_undated(const struct pass *pass, const struct um_event *event) {
    return event->time == 0 && pass->catalog.start_time > 0 &&
           um_event_stream(event->type) == UM_STREAM_UM;
}

static bool is_gpu_work(const struct um_event *event) {
    return event->type == UM_EVENT_OPERATION || event->type == UM_EVENT_GPU_FAULT ||
           (event->type == UM_EVENT_MIGRATION && event->migration.direction != UM_COUNTER_DTOH);
}

static void run(struct pass *pass, const struct attribute_options *options) {
    pass->from = options->from_ns ? range_end(pass->catalog.start_time, options->from_ns) : 0;
    pass->to = range_end(pass->catalog.start_time, options->to_ns);
    pass->is_time_limited = options->from_ns > 0 || options->to_ns != UINT64_MAX;
    uint64_t count = 0;
    for (const struct um_event *event; (event = event_window_next(&pass->window));) {
        if (is_undated(pass, event)) {
            pass->undated_events++;
            continue;
        }
        stalls_advance(&pass->stalls, event->time);
        waits_advance(&pass->waits, event->time);
        pass->accounts.is_paused = event->time < pass->from || event->time >= pass->to;
        pass->now = event->time;
        if (pass->first_gpu_work == 0 && is_gpu_work(event))
            pass->first_gpu_work = event->time;
        if (!pass->has_driver_record)
            silence_see(&pass->silence, &pass->allocations, event);
        pass->has_driver_record |= um_event_stream(event->type) == UM_STREAM_UM;
        apply(pass, event);
        if (++count % PROGRESS_EVERY == 0 && options->progress)
            options->progress(options->progress_context,
                              read_ahead_share_done(pass->window.source));
    }
}

bool attribute_log(struct profile *profile, int file, const char *path,
                   const struct attribute_options *options, struct failure *failure) {
    struct log_reader *const reader = log_reader_create(file, failure);
    if (!reader)
        return false;
    struct pass *const pass = allocate(1, sizeof *pass);
    bool is_fine = catalog_init(&pass->catalog, profile, reader, options, failure);
    if (pass->catalog.is_wanted) {
        fault_callers_init(&pass->fault_callers, &pass->catalog, file);
        struct read_ahead *const source = read_ahead_create(reader, options->has_spare_core);
        pass_init(pass, source, options->observer);
        pass->presences.is_open = options->keeps_presences;
        run(pass, options);
        read_ahead_destroy(source);
        const struct log_state state = log_reader_state(reader);
        stalls_finish(&pass->stalls);
        record_coverage(pass, &state, path);
        pass_finish(pass, &state);
        if (state.is_past_limits)
            is_fine = FAIL(failure, "its blocks that overlap in time pass the limit of 1 GiB");
    }
    catalog_finish(&pass->catalog);
    free(pass);
    log_reader_destroy(reader);
    return is_fine;
}
