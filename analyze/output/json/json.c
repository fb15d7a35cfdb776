#include "analyze/output/json/json.h"

#include "analyze/base/clean_text.h"
#include "analyze/model/site.h"
#include "analyze/output/report/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA = 1 };

void json_add_string(struct buffer *out, const char *string) {
    if (string)
        buffer_add_json(out, string);
    else
        buffer_add(out, "null");
}

static void add_member(struct buffer *out, const char *key, const char *string) {
    buffer_printf(out, "\"%s\": ", key);
    json_add_string(out, string);
    buffer_add(out, ", ");
}

static void add_number(struct buffer *out, const char *key, bool is_known, uint64_t number) {
    buffer_add(out, "\"");
    buffer_add(out, key);
    buffer_add(out, "\": ");
    if (is_known)
        buffer_add_number(out, number);
    else
        buffer_add(out, "null");
    buffer_add(out, ", ");
}

/* Members are written with a separator after each; this takes the last one back. */
static void close_with(struct buffer *out, const char *closer) {
    if (out->size >= 2 && strcmp(out->data + out->size - 2, ", ") == 0)
        buffer_truncate(out, out->size - 2);
    buffer_add(out, closer);
}

void json_add_metrics(struct buffer *out, const struct metrics *metrics) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (!metric_cause_name(metric))
            add_number(out, metric_name(metric), is_measured(metrics, metric),
                       metrics->value[metric]);
    }
    buffer_add(out, "\"bytes_by_cause\": {");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_cause_name(metric))
            add_number(out, metric_cause_name(metric), is_measured(metrics, metric),
                       metrics->value[metric]);
    }
    close_with(out, "}");
    if (!(metrics->lower_bounds & metrics->measured))
        return;
    buffer_add(out, ", \"lower_bounds\": [");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (is_lower_bound(metrics, metric))
            buffer_printf(out, "\"%s\", ", metric_name(metric));
    }
    close_with(out, "]");
}

static void add_spread(struct buffer *out, const struct view *view, size_t row,
                       const struct metrics *metrics) {
    struct spread spread[METRIC_COUNT];
    view_spread(view, row, spread);
    buffer_add(out, ", \"ranks\": {");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_cause_name(metric))
            continue;
        const struct spread *const of = &spread[metric];
        buffer_printf(out, "\"%s\": ", metric_name(metric));
        if (is_measured(metrics, metric))
            buffer_printf(out,
                          "{\"min\": %" PRIu64 ", \"mean\": %.17g, \"max\": %" PRIu64
                          ", \"max_rank\": %u}, ",
                          of->min, of->mean, of->max, of->max_rank);
        else
            buffer_add(out, "null, ");
    }
    close_with(out, "}");
}

static void add_stack(struct buffer *out, const char *key, const struct profile *profile,
                      uint32_t stack) {
    buffer_printf(out, "\"%s\": %s", key, stack ? "[" : "null, ");
    for (uint32_t id = stack; id != 0; id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        buffer_add(out, "{");
        add_member(out, "function", frame_name(profile, frame));
        add_member(out, "file", profile_string(profile, frame->file));
        add_number(out, "line", frame->line != 0, frame->line);
        add_member(out, "module", profile_string(profile, frame->module));
        if (frame->inference != UM_NOT_INFERRED)
            add_member(out, "inferred_from",
                       frame->inference == UM_INFERRED_FROM_DATA_REGION ? "openacc-data-region"
                                                                        : "cpu-samples");
        close_with(out, "}, ");
    }
    if (stack)
        close_with(out, "], ");
}

static void add_allocation(struct buffer *out, const struct report *report, const struct view *view,
                           const struct cell *cell) {
    const struct profile *const profile = report->profile;
    const struct allocation *const key = profile_key(profile, TABLE_ALLOCATIONS, cell->allocation);
    struct allocation_values values;
    profile_values(profile, TABLE_ALLOCATIONS, cell->allocation, &values);
    struct instance_values instance = {0};
    if (cell->instance) {
        profile_values(profile, TABLE_INSTANCES, cell->instance, &instance);
        values = (struct allocation_values){instance.size_bytes, .instances = 1};
    }
    add_member(out, "allocation", profile_string(profile, key->name));
    add_member(out, "kind", memory_kind_name(key->kind));
    add_member(out, "site", profile_string(profile, key->site));

    add_number(out, "size_bytes", key->kind != KIND_UNATTRIBUTED, values.size_bytes);
    add_number(out, "instances", key->kind != KIND_UNATTRIBUTED, values.instances);
    if (view->dimensions & DIMENSION(INSTANCE)) {
        char address[24];
        snprintf(address, sizeof address, "0x%" PRIx64, instance.address);
        add_member(out, "address", cell->instance ? address : NULL);
        const struct instance_key *const which =
            profile_key(profile, TABLE_INSTANCES, cell->instance);
        add_number(out, "instance", which != NULL, which ? which->ordinal : 0);
    }
    struct residency residency;
    if (view->dimensions == DIMENSION(ALLOCATION) &&
        residency_of(&report->facts, cell->allocation, &residency))
        buffer_printf(
            out,
            "\"residency\": {\"sampled\": true, \"host_share\": %.4f, \"gpu_share\": %.4f, "
            "\"to_gpu_bytes\": %" PRIu64 ", \"to_host_bytes\": %" PRIu64 "}, ",
            residency.host_share, residency.gpu_share, residency.to_gpu_bytes,
            residency.to_host_bytes);
}

static void add_region_names(struct buffer *out, const struct profile *profile, uint32_t region) {
    const struct region *const key = profile_key(profile, TABLE_REGIONS, region);
    if (!key)
        return;
    add_region_names(out, profile, key->parent);
    json_add_string(out, profile_string(profile, key->name));
    buffer_add(out, ", ");
}

void json_add_region(struct buffer *out, const struct profile *profile, uint32_t region) {
    buffer_add(out, region ? "[" : "null");
    add_region_names(out, profile, region);
    close_with(out, region ? "]" : "");
}

void json_add_row_key(struct buffer *out, const struct report *report, const struct view *view,
                      size_t row) {
    const struct profile *const profile = report->profile;
    const struct row_key key = view_key(view, row);
    const struct cell *const cell = &key.cell;
    if (view->dimensions & DIMENSION(ALLOCATION))
        add_allocation(out, report, view, cell);
    if (view->dimensions & DIMENSION(REGION)) {
        buffer_add(out, "\"region\": ");
        json_add_region(out, profile, cell->region);
        buffer_add(out, ", ");
    }
    if (view->dimensions & DIMENSION(KERNEL))
        add_member(out, "kernel", profile_string(profile, cell->kernel));
    if (view->dimensions & DIMENSION(STACK))
        add_stack(out, "stack", profile, cell->stack);
    if (view->dimensions & DIMENSION(LINE))
        add_member(out, "line", profile_string(profile, key.line));
    if (view->dimensions & DIMENSION(CAUSE))
        add_member(out, "cause", cell->cause ? cause_name(cell->cause - 1) : NULL);
    if (view->dimensions & DIMENSION(DEVICE))
        add_number(out, "device", cell->device != 0, report->run.device_numbers[cell->device]);
    if (view->dimensions & DIMENSION(RANK))
        add_number(out, "rank", true, cell->rank);
    if (view->dimensions & DIMENSION(THREAD))
        add_number(out, "thread", cell->thread != 0, cell->thread);
}

void json_add_row(struct buffer *out, const struct report *report, const struct view *view,
                  size_t row) {
    json_add_row_key(out, report, view, row);
    const struct metrics metrics = view_metrics(view, row);
    json_add_metrics(out, &metrics);
    if (view->has_spread)
        add_spread(out, view, row, &metrics);
    const struct allocation *const allocation =
        profile_key(report->profile, TABLE_ALLOCATIONS, view_key(view, row).cell.allocation);
    if (!allocation)
        return;
    buffer_add(out, ", ");
    add_member(out, "caller", profile_string(report->profile, allocation->caller));
    if (view->dimensions == DIMENSION(ALLOCATION))
        add_stack(out, "allocation_stack", report->profile, allocation->stack);
    close_with(out, "");
}

void json_add_coverage(struct buffer *out, const struct coverage *coverage) {
    buffer_printf(out, "{\"complete\": %s, \"notes\": [", coverage->is_complete ? "true" : "false");
    for (size_t i = 0; i < coverage->notes.count; i++) {
        buffer_add(out, "{");
        add_member(out, "code", coverage->notes.items[i].code);
        add_member(out, "text", coverage->notes.items[i].text);
        close_with(out, "}, ");
    }
    close_with(out, "]}");
}

void json_add_settings(struct buffer *out, const struct profile *profile, enum table table) {
    const struct setting_keys settings = setting_keys_of(profile, table);
    buffer_add(out, "{");
    for (size_t i = 0; i < settings.keys.count; i++) {
        json_add_string(out, settings.keys.items[i]);
        buffer_add(out, ": ");
        json_add_string(out, profile_setting(profile, table, settings.keys.items[i]));
        buffer_add(out, ", ");
    }
    close_with(out, "}");
    free(settings.keys.items);
}

void json_add_saving(struct buffer *out, const struct saving *saving) {
    if (!saving->is_known) {
        buffer_add(out, "null");
        return;
    }
    buffer_add(out, "{");
    add_number(out, "gpu_ns", saving_gpu_ns(saving) > 0 || saving->hidden_ns == 0,
               saving_gpu_ns(saving));
    add_number(out, "host_ns", true, saving->host_ns);
    add_member(out, "kind", saving_is_at_most(saving) ? "at-most" : "estimate");
    close_with(out, "}");
}

static void add_explicit_copies(struct buffer *out, const struct run *run) {
    const bool is_known = !run->lacks_waits && run->features & UM_FEATURE_OPERATIONS;
    buffer_add(out, "{");
    add_number(out, "bytes", is_known && (run->explicit_bytes > 0 || run->explicit_ns == 0),
               run->explicit_bytes);
    add_number(out, "duration_ns", is_known, run->explicit_ns);
    add_number(out, "gpu_stall_ns", is_known && run->measured >> METRIC_GPU_STALL_NS & 1,
               run->explicit_stall_ns);
    close_with(out, "}");
}

static void add_remedies(struct buffer *out, const struct finding *finding) {
    buffer_add(out, "\"remedies\": [");
    for (size_t i = 0; i < finding->step_count; i++) {
        const struct step *const step = &finding->steps[i];
        buffer_add(out, "{");
        add_member(out, "id", remedy_id(step->remedy));
        add_number(out, "bytes", step->bytes > 0, step->bytes);
        add_member(out, "condition", step->condition);
        close_with(out, "}, ");
    }
    close_with(out, "], ");
}

static void add_ranges(struct buffer *out, const struct finding *finding) {
    buffer_add(out, finding->range_count ? "\"ranges\": [" : "\"ranges\": null, ");
    for (size_t i = 0; i < finding->range_count; i++) {
        buffer_add(out, "{");
        add_number(out, "offset", true, finding->ranges[i].offset);
        add_number(out, "bytes", true, finding->ranges[i].bytes);
        close_with(out, "}, ");
    }
    if (finding->range_count)
        close_with(out, "], ");
}

static void add_finding(struct buffer *out, const struct profile *profile,
                        const struct finding *finding) {
    const struct allocation *const allocation =
        profile_key(profile, TABLE_ALLOCATIONS, finding->allocation);
    struct buffer text = {0};
    buffer_add(out, "{");
    add_member(out, "id", finding->id);
    add_member(out, "allocation", allocation ? profile_string(profile, allocation->name) : NULL);
    add_number(out, "cost_ns", finding->has_cost, finding->cost_ns);
    buffer_add(out, "\"saving\": ");
    json_add_saving(out, &finding->saving);
    buffer_add(out, ", ");
    add_number(out, "hidden_ns", finding->saving.is_known, finding->saving.hidden_ns);
    add_remedies(out, finding);
    add_ranges(out, finding);
    buffer_printf(&text, "%s.%s%s", buffer_string(&finding->headline),
                  finding->evidence.size ? " " : "", buffer_string(&finding->evidence));
    if (finding->quote)
        buffer_printf(&text, " It is allocated at %s", finding->quote);
    add_member(out, "evidence", text.data);
    buffer_truncate(&text, 0);
    buffer_add_advice(&text, finding);
    buffer_printf(&text, "\n%s", buffer_string(&finding->advice.code));
    buffer_truncate(&text, text.size - 1);
    add_member(out, "advice", text.data);
    close_with(out, "}");
    buffer_finish(&text);
}

static void write_json(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct buffer text = {0};
    buffer_printf(&text, "{\"schema\": %d,\n \"coverage\": ", SCHEMA);
    json_add_coverage(&text, &report->coverage);
    buffer_add(&text, ",\n \"metadata\": ");
    json_add_settings(&text, report->profile, TABLE_METADATA);
    buffer_add(&text, ",\n \"platform\": ");
    json_add_settings(&text, report->profile, TABLE_PROPERTIES);
    struct findings findings;
    findings_init(&findings, &report->view, &report->facts, 0);
    buffer_printf(&text,
                  ",\n \"duration_ns\": %" PRIu64 ",\n \"saving\": ", report->run.duration_ns);
    json_add_saving(&text, &findings.total);
    buffer_add(&text, ",\n \"explicit_copies\": ");
    add_explicit_copies(&text, &report->run);
    buffer_add(&text, ",\n \"totals\": {");
    json_add_metrics(&text, &report->view.totals);
    buffer_add(&text, "},\n \"rows\": [");
    for (size_t row = 0; row < report->view.rows.count && !ferror(out); row++) {
        buffer_add(&text, row > 0 ? ",\n  {" : "\n  {");
        json_add_row(&text, report, &report->view, row);
        buffer_add(&text, "}");
        flush_text(out, &text);
    }
    buffer_add(&text, "],\n \"findings\": [");
    for (size_t i = 0; i < findings.all.count; i++) {
        buffer_add(&text, i > 0 ? ",\n  " : "\n  ");
        add_finding(&text, report->profile, &findings.all.items[i]);
        flush_text(out, &text);
    }
    findings_finish(&findings);
    buffer_add(&text, "]}\n");
    flush_text(out, &text);
    buffer_finish(&text);
}

const struct format json_format = {.name = "json", .write = write_json};
