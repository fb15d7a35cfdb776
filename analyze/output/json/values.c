#include "analyze/output/json/values.h"

#include "analyze/model/site.h"

#include <inttypes.h>

void json_times(struct json *out, const struct metrics *metrics) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!is_traffic_metric(metric))
            json_number_or_null(out, metric_name(metric), is_measured(metrics, metric),
                                metrics->value[metric]);
    }
}

void json_traffic(struct json *out, const struct metrics *metrics) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_cause_name(metric) && is_traffic_metric(metric))
            json_number_or_null(out, metric_name(metric), is_measured(metrics, metric),
                                metrics->value[metric]);
    }
    json_open_object(out, "bytes_by_cause");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_cause_name(metric))
            json_number_or_null(out, metric_cause_name(metric), is_measured(metrics, metric),
                                metrics->value[metric]);
    }
    json_close_object(out);
    if (!(metrics->lower_bounds & metrics->measured))
        return;
    json_open_array(out, "lower_bounds");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (is_lower_bound(metrics, metric))
            json_string(out, NULL, metric_name(metric));
    }
    json_close_array(out);
}

void json_frame(struct json *out, const char *key, const struct profile *profile,
                const struct frame *frame) {
    if (!frame) {
        json_null(out, key);
        return;
    }
    json_open_object(out, key);
    json_string(out, "function", frame_name(profile, frame));
    json_string(out, "file", profile_string(profile, frame->file));
    json_number_or_null(out, "line", frame->line != 0, frame->line);
    json_string(out, "module", profile_string(profile, frame->module));
    if (frame->inference != UM_NOT_INFERRED)
        json_string(out, "inferred_from",
                    frame->inference == UM_INFERRED_FROM_DATA_REGION ? "openacc-data-region"
                                                                     : "cpu-samples");
    json_close_object(out);
}

void json_stack(struct json *out, const char *key, const struct profile *profile, uint32_t stack) {
    if (stack == 0) {
        json_null(out, key);
        return;
    }
    json_open_array(out, key);
    for (uint32_t id = stack; id != 0; id = stack_caller(profile, id))
        json_frame(out, NULL, profile, stack_frame(profile, id));
    json_close_array(out);
}

static void add_residency(struct json *out, const struct residency *residency) {
    json_open_object(out, "residency");
    json_bool(out, "sampled", true);
    buffer_printf(json_value(out, "host_share"), "%.4f", residency->host_share);
    buffer_printf(json_value(out, "gpu_share"), "%.4f", residency->gpu_share);
    json_number(out, "to_gpu_bytes", residency->to_gpu_bytes);
    json_number(out, "to_host_bytes", residency->to_host_bytes);
    json_close_object(out);
}

static void add_allocation(struct json *out, const struct report *report, const struct cell *cell) {
    const struct profile *const profile = report->profile;
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, cell->allocation);
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, cell->allocation, &values);
    struct instance_values instance = {0};
    if (cell->instance) {
        profile_values(profile, TABLE_INSTANCES, cell->instance, &instance);
        values = (struct allocation_values){instance.size_bytes, .instances = 1};
    }
    json_string(out, "allocation", profile_string(profile, key->name));
    json_string(out, "kind", memory_kind_name(key->kind));
    json_string(out, "site", profile_string(profile, key->site));
    json_number_or_null(out, "size_bytes", key->kind != KIND_UNATTRIBUTED, values.size_bytes);
    json_number_or_null(out, "instances", key->kind != KIND_UNATTRIBUTED, values.instances);
    if (report->view.dimensions & DIMENSION(INSTANCE)) {
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, instance.address);
        json_string(out, "address", cell->instance ? address : NULL);
        const struct instance_key *const which =
            profile_key(profile, TABLE_INSTANCES, cell->instance);
        json_number_or_null(out, "instance", which != NULL, which ? which->number : 0);
    }
    struct residency residency;
    if (report->view.dimensions == DIMENSION(ALLOCATION) &&
        residency_of(&report->facts, cell->allocation, &residency))
        add_residency(out, &residency);
}

static void add_region_names(struct json *out, const struct profile *profile, uint32_t region) {
    const struct region *const key = profile_key(profile, TABLE_REGIONS, region);
    if (!key)
        return;
    add_region_names(out, profile, key->parent);
    json_string(out, NULL, profile_string(profile, key->name));
}

void json_region(struct json *out, const struct profile *profile, uint32_t region) {
    if (region == 0) {
        json_null(out, "region");
        return;
    }
    json_open_array(out, "region");
    add_region_names(out, profile, region);
    json_close_array(out);
}

void json_row_key(struct json *out, const struct report *report, size_t row) {
    const struct profile *const profile = report->profile;
    const uint32_t dimensions = report->view.dimensions;
    const struct row_key key = view_key(&report->view, row);
    const struct cell *const cell = &key.cell;
    if (dimensions & DIMENSION(ALLOCATION))
        add_allocation(out, report, cell);
    if (dimensions & DIMENSION(REGION))
        json_region(out, profile, cell->region);
    if (dimensions & DIMENSION(KERNEL))
        json_string(out, "kernel", profile_string(profile, cell->kernel));
    if (dimensions & DIMENSION(STACK))
        json_stack(out, "stack", profile, cell->stack);
    if (dimensions & DIMENSION(LINE))
        json_string(out, "line", profile_string(profile, key.line));
    if (map_get(&report->view.inferred_lines, key.line).number)
        json_string(out, "inferred_from", "cpu-samples");
    if (dimensions & DIMENSION(CAUSE))
        json_string(out, "cause", cell->cause ? cause_name(cell->cause - 1) : NULL);
    if (dimensions & DIMENSION(DEVICE))
        json_number_or_null(out, "device", cell->device != 0,
                            report->run.device_numbers[cell->device]);
    if (dimensions & DIMENSION(RANK))
        json_number(out, "rank", cell->rank);
    if (dimensions & DIMENSION(THREAD))
        json_number_or_null(out, "thread", cell->thread != 0, cell->thread);
}

void json_saving(struct json *out, const char *key, const struct saving *saving) {
    if (!saving->is_known) {
        json_null(out, key);
        return;
    }
    json_open_object(out, key);
    json_number_or_null(out, "gpu_ns", saving->gpu_ns > 0 || saving->hidden_ns == 0,
                        saving->gpu_ns);
    json_number(out, "host_ns", saving->host_ns);
    json_string(out, "kind", "estimate");
    json_number(out, "low_ns", saving->low_ns);
    json_number(out, "high_ns", saving->high_ns);
    json_close_object(out);
}

void json_window(struct json *out, const char *key, const struct run_window *window) {
    if (!window->is_set) {
        json_null(out, key);
        return;
    }
    json_open_object(out, key);
    json_number_or_null(out, "delay_ns", window->delay_ns > 0, window->delay_ns);
    json_number_or_null(out, "duration_ns", window->duration_ns > 0, window->duration_ns);
    json_string(out, "capture_range", window->range);
    json_string(out, "capture_region", window->region);
    json_number(out, "openings", window->openings);
    json_number(out, "recorded_ns", window->recorded_ns);
    json_close_object(out);
}

void json_coverage(struct json *out, const char *key, const struct coverage *coverage) {
    json_open_object(out, key);
    json_bool(out, "complete", coverage->is_complete);
    json_open_array(out, "notes");
    for (size_t i = 0; i < coverage->notes.count; i++) {
        json_open_object(out, NULL);
        json_string(out, "code", coverage->notes.items[i].code);
        json_string(out, "text", coverage->notes.items[i].text);
        json_close_object(out);
    }
    json_close_array(out);
    json_close_object(out);
}
