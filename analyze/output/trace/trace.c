/* Chrome's trace JSON, for Perfetto. */
#include "analyze/base/json_writer.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/output/report/description.h"
#include "analyze/output/report/format.h"
#include "analyze/output/trace/tracks.h"

#include <inttypes.h>

enum { SLICES_KEPT = 50000, MIGRATIONS_PER_COUNTER = 8 };

static const char *const direction_names[DIRECTION_COUNT] = {"to GPU", "to host", "between GPUs"};

struct trace {
    FILE *out;
    const struct report *report;
    struct json json;
    struct buffer name;
    struct tracks tracks;
    struct map ranks_seen;
    uint32_t spare_pid;
    uint64_t origin; /* on the logs' clock */
    /* Of the current process: */
    uint32_t pid;
    uint64_t offset;
    uint64_t moved[DIRECTION_COUNT];
    uint64_t moved_until;
    uint64_t migrations;
};

static void add_microseconds(struct json *out, const char *key, uint64_t nanoseconds) {
    buffer_printf(json_value(out, key), "%" PRIu64 ".%03u", nanoseconds / 1000,
                  (unsigned)(nanoseconds % 1000));
}

static void add_string(struct json *out, const char *key, const char *value) {
    if (value)
        json_string(out, key, value);
}

static void begin_event(struct trace *trace, const char *phase, uint32_t thread, const char *name) {
    json_break_line(&trace->json, "\n");
    json_open_object(&trace->json, NULL);
    json_string(&trace->json, "ph", phase);
    json_number(&trace->json, "pid", trace->pid);
    json_number(&trace->json, "tid", thread);
    add_string(&trace->json, "name", name);
}

/* Every event ends with its arguments. */
static void end_event(struct trace *trace) {
    json_close_object(&trace->json);
    json_close_object(&trace->json);
    flush_text(trace->out, &trace->json.text);
    buffer_truncate(&trace->name, 0);
}

/* Gives trace->name to a process or thread. */
static void write_name(struct trace *trace, const char *what, uint32_t thread) {
    begin_event(trace, "M", thread, what);
    json_open_object(&trace->json, "args");
    json_string(&trace->json, "name", buffer_string(&trace->name));
    end_event(trace);
}

static void write_counter(struct trace *trace) {
    begin_event(trace, "C", 0, "bytes moved so far");
    add_microseconds(&trace->json, "ts", trace->offset + trace->moved_until);
    json_open_object(&trace->json, "args");
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        if (trace->report->view.totals.value[bytes_metric(direction)] > 0)
            json_number(&trace->json, metric_name(bytes_metric(direction)),
                        trace->moved[direction]);
    }
    end_event(trace);
}

static void end_process(struct trace *trace) {
    if (trace->migrations % MIGRATIONS_PER_COUNTER != 0)
        write_counter(trace);
    tracks_finish(&trace->tracks);
    memset(trace->moved, 0, sizeof trace->moved);
    trace->migrations = trace->moved_until = 0;
}

static void define(void *context, const struct playback *playback, const struct observation *seen) {
    struct trace *const trace = context;
    const struct report *const report = trace->report;
    if (seen->kind == SEEN_THREAD_NAME) {
        buffer_add(&trace->name, or_empty(profile_string(report->profile, seen->name)));
        write_name(trace, "thread_name", seen->cell.thread);
        return;
    }
    end_process(trace);
    const struct process *const process =
        profile_key(report->profile, TABLE_PROCESSES, seen->process);
    trace->pid =
        map_get(&trace->ranks_seen, process->rank).number ? trace->spare_pid++ : process->rank;
    map_put_number(&trace->ranks_seen, process->rank, 1);
    /* Ranks of one job share a clock; a process of another run begins at 0. */
    trace->offset = playback->process.start - trace->origin;
    trace->offset =
        trace->offset <= MIN(report->run.duration_ns, TIMELINE_TIME_MAX) ? trace->offset : 0;
    buffer_add_program(&trace->name,
                       &(struct run){.program = profile_string(report->profile, process->program)});
    buffer_printf(&trace->name, " rank %u", process->rank);
    buffer_add_caveats(&trace->name, report);
    write_name(trace, "process_name", 0);
}

static void name_track(struct trace *trace, const struct slice_key *key, uint32_t thread) {
    if (key->device)
        buffer_printf(&trace->name, "GPU %u ", trace->report->run.device_numbers[key->device]);
    if (key->kind == SEEN_REGION)
        buffer_printf(&trace->name, "thread %u, overlapping regions", key->thread);
    else if (key->kind == SEEN_OPERATION)
        buffer_printf(&trace->name, "stream %u", key->stream);
    else if (key->kind == SEEN_MIGRATION)
        buffer_printf(&trace->name, "migrations %s", direction_names[key->direction]);
    else
        buffer_add(&trace->name, key->kind == SEEN_STALL ? "fault stalls" : "CPU faults");
    write_name(trace, "thread_name", thread);
}

static void add_slice_name(struct buffer *out, const struct profile *profile,
                           const struct slice *slice) {
    const struct slice_key *const key = &slice->key;
    if (!is_traffic(key->kind)) {
        buffer_add(out, slice->name        ? profile_string(profile, slice->name)
                        : slice->count > 1 ? "(various)"
                                           : "(unnamed)");
        if (slice->count > 1)
            buffer_printf(out, " ×%" PRIu64, slice->count);
        return;
    }
    buffer_add(out, key->allocation ? allocation_label(profile, key->allocation)
                                    : "(other allocations)");
    if (key->kind == SEEN_MIGRATION)
        buffer_printf(out, " (%s)", cause_name(key->cause - 1));
}

static void add_arguments(struct json *out, const struct profile *profile,
                          const struct slice *slice) {
    const struct slice_key *const key = &slice->key;
    const struct allocation *const allocation =
        profile_key(profile, TABLE_ALLOCATIONS, key->allocation);
    json_open_object(out, "args");
    json_number(out, key->kind == SEEN_CPU_FAULT ? "cpu_faults" : "events", slice->count);
    if (key->kind == SEEN_MIGRATION)
        json_number(out, metric_name(bytes_metric(key->direction)), slice->amount);
    if (key->kind == SEEN_STALL)
        json_number(out, metric_name(METRIC_GPU_STALL_NS), slice->amount);
    if (is_traffic(key->kind)) {
        add_string(out, "allocation",
                   allocation ? profile_string(profile, allocation->name) : "(other allocations)");
        add_string(out, "cause", key->cause ? cause_name(key->cause - 1) : NULL);
        add_string(out, "kernel", profile_string(profile, slice->name));
    }
    if (slice->address)
        buffer_printf(json_value(out, "address"), "\"0x%" PRIx64 "\"", slice->address);
    struct buffer region = {0};
    buffer_add_region_path(&region, profile, key->kind == SEEN_REGION ? 0 : slice->region, "/");
    add_string(out, "region", region.data);
    buffer_finish(&region);
}

static void take(void *context, const struct slice *slice) {
    static const char *const categories[SPOOL_KINDS] = {
        [SEEN_REGION] = "region",       [SEEN_MARK] = "marker",         [SEEN_OPERATION] = "kernel",
        [SEEN_MIGRATION] = "migration", [SEEN_CPU_FAULT] = "cpu_fault", [SEEN_STALL] = "stall"};
    struct trace *const trace = context;
    const struct placement place = tracks_place(&trace->tracks, slice);
    if (place.is_new_track)
        name_track(trace, &slice->key, place.thread);
    const bool is_instant = slice->key.kind == SEEN_MARK ||
                            (slice->key.kind == SEEN_CPU_FAULT && slice->start == slice->end);
    add_slice_name(&trace->name, trace->report->profile, slice);
    begin_event(trace, is_instant ? "i" : "X", place.thread, trace->name.data);
    add_string(&trace->json, "cat", categories[slice->key.kind]);
    add_microseconds(&trace->json, "ts", trace->offset + slice->start);
    if (is_instant)
        add_string(&trace->json, "s", "t");
    else
        add_microseconds(&trace->json, "dur", slice->end - slice->start);
    add_arguments(&trace->json, trace->report->profile, slice);
    end_event(trace);
    if (slice->key.kind != SEEN_MIGRATION || slice->amount == 0)
        return;
    trace->moved[slice->key.direction] += slice->amount;
    trace->moved_until = MAX(trace->moved_until, slice->end);
    if (++trace->migrations % MIGRATIONS_PER_COUNTER == 0)
        write_counter(trace);
}

static void add_description(void *json, const char *key, const char *value) {
    json_string(json, key, value);
}

static void write_trace(FILE *out, const struct report *report, void *timeline) {
    const size_t limit = report->presentation.top ? report->presentation.top : SLICES_KEPT;
    const uint64_t bin_ns = choose_bin_ns(timeline, report, limit);
    struct trace trace = {.out = out,
                          .report = report,
                          .origin = timeline_extent(timeline).earliest_start,
                          .spare_pid =
                              report->run.ranks.items[report->run.ranks.count - 1].rank + 1};
    json_open_object(&trace.json, NULL);
    json_open_array(&trace.json, "traceEvents");
    slices_each(timeline, report, bin_ns, &(struct slice_sink){define, take, &trace});
    end_process(&trace);
    json_close_array(&trace.json);
    json_break_line(&trace.json, "\n");
    json_string(&trace.json, "displayTimeUnit", "ns");
    json_break_line(&trace.json, "\n");
    json_open_object(&trace.json, "otherData");
    json_number(&trace.json, "umprof.bin_ns", bin_ns);
    describe_run(report, add_description, &trace.json);
    json_close_object(&trace.json);
    json_close_object(&trace.json);
    fprintf(out, "%s\n", trace.json.text.data);
    buffer_finish(&trace.json.text);
    buffer_finish(&trace.name);
    map_finish(&trace.ranks_seen);
}

const struct format trace_format = {.name = "trace",
                                    .dimensions = DIMENSION(ALLOCATION),
                                    .observer_create = timeline_create,
                                    .observer_destroy = timeline_destroy,
                                    .write = write_trace};
