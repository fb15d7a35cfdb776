/* The rows of the JSON report, flattened. */
#include "analyze/base/clean_text.h"
#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/output/report/format.h"
#include "analyze/output/report/labels.h"

#include <inttypes.h>
#include <string.h>

/* The header and the rows come from the same code, so they cannot disagree. */
struct line {
    const struct report *report;
    bool is_header;
    bool has_residency;
    struct buffer text;
};

static void add_quoted(struct buffer *out, const char *raw) {
    struct buffer clean = {0};
    buffer_add_lines(&clean, raw);
    const char *text = buffer_string(&clean);
    /* Spreadsheets would run a cell that starts with one of these as a formula, even after
     * spaces. */
    const char first = text[strspn(text, " \n")];
    const bool is_formula = first && strchr("=+-@\t", first);
    const bool needs_quotes = is_formula || strpbrk(text, ",;\"\t\n");
    buffer_add(out, needs_quotes ? "\"" : "");
    buffer_add(out, is_formula ? "'" : "");
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        buffer_append(out, text, (size_t)(quote - text));
        buffer_add(out, "\"\"");
    }
    buffer_add(out, text);
    buffer_add(out, needs_quotes ? "\"" : "");
    buffer_finish(&clean);
}

static void add_text(struct line *line, const char *key, const char *text) {
    if (line->is_header || text)
        add_quoted(&line->text, line->is_header ? key : text);
    buffer_add(&line->text, ",");
}

static void add_number(struct line *line, const char *key, bool is_known, uint64_t number) {
    if (is_known && !line->is_header)
        buffer_add_number(&line->text, number);
    add_text(line, key, NULL);
}

static void add_fraction(struct line *line, const char *key, bool is_known, int digits,
                         double number) {
    if (is_known && !line->is_header)
        buffer_printf(&line->text, "%.*g", digits, number);
    add_text(line, key, NULL);
}

static void add_residency(struct line *line, uint32_t allocation) {
    struct residency of = {0};
    const bool is_known = residency_of(&line->report->facts, allocation, &of);
    add_text(line, "residency.sampled", is_known ? "true" : NULL);
    add_fraction(line, "residency.host_share", is_known, 4, of.host_share);
    add_fraction(line, "residency.gpu_share", is_known, 4, of.gpu_share);
    add_number(line, "residency.to_gpu_bytes", is_known, of.to_gpu_bytes);
    add_number(line, "residency.to_host_bytes", is_known, of.to_host_bytes);
}

static void add_allocation_columns(struct line *line, const struct cell *cell) {
    const struct profile *const profile = line->report->profile;
    struct allocation key = {0};
    struct allocation_values values = {0};
    struct instance_values instance = {0};
    const struct instance_key *const which = profile_key(profile, TABLE_INSTANCES, cell->instance);
    if (cell->allocation) {
        key = *(const struct allocation *)profile_key(profile, TABLE_ALLOCATIONS, cell->allocation);
        profile_values(profile, TABLE_ALLOCATIONS, cell->allocation, &values);
    }
    if (which)
        profile_values(profile, TABLE_INSTANCES, cell->instance, &instance);
    const bool is_tracked = key.kind != KIND_UNATTRIBUTED;
    add_text(line, "allocation", profile_string(profile, key.name));
    add_text(line, "kind", memory_kind_name(key.kind));
    add_text(line, "site", profile_string(profile, key.site));
    add_number(line, "size_bytes", is_tracked, which ? instance.size_bytes : values.size_bytes);
    add_number(line, "instances", is_tracked, which ? 1 : values.instances);
    if (line->report->view.dimensions & DIMENSION(INSTANCE)) {
        if (which)
            buffer_printf(&line->text, "0x%" PRIx64, instance.address);
        add_text(line, "address", NULL);
        add_number(line, "instance", which != NULL, which ? which->number : 0);
    }
    if (line->has_residency)
        add_residency(line, cell->allocation);
}

static void add_stack(struct line *line, const char *name, uint32_t stack) {
    const struct profile *const profile = line->report->profile;
    struct buffer path = {0};
    for (uint32_t id = stack; id; id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        buffer_printf(&path, "%s%s", path.size ? "/" : "", frame_name(profile, frame));
        /* Without its folders, whose slashes would pass for more frames. */
        if (frame->function && frame->location)
            buffer_printf(&path, " (%s)", file_name_of(profile_string(profile, frame->location)));
        if (inference_mark(frame))
            buffer_printf(&path, " (%s)", inference_mark(frame));
    }
    add_text(line, name, path.data);
    buffer_finish(&path);
}

static void add_region(struct line *line, uint32_t region) {
    struct buffer path = {0};
    buffer_add_region_path(&path, line->report->profile, region, "/");
    add_text(line, "region", path.data);
    buffer_finish(&path);
}

/* These come last, so that the other columns keep their places. */
static void add_origin(struct line *line, uint32_t allocation) {
    const struct report *const report = line->report;
    const struct allocation *const key =
        profile_key(report->profile, TABLE_ALLOCATIONS, allocation);
    if (report->view.dimensions & DIMENSION(ALLOCATION))
        add_text(line, "caller", key ? profile_string(report->profile, key->caller) : NULL);
    if (report->view.dimensions == DIMENSION(ALLOCATION))
        add_stack(line, "allocation_stack", key ? key->stack : 0);
}

static void add_lower_bounds(struct line *line, const struct metrics *metrics) {
    struct buffer names = {0};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (is_lower_bound(metrics, metric))
            buffer_printf(&names, "%s%s", names.size ? "/" : "", metric_name(metric));
    }
    add_text(line, "lower_bounds", names.data);
    buffer_finish(&names);
}

static void add_key(struct line *line, const struct row_key *key) {
    const struct report *const report = line->report;
    const struct cell *const cell = &key->cell;
    for (enum dimension by = 0; by < DIMENSION_COUNT; by++) {
        const char *const name = dimension_name(by);
        if (!(report->view.dimensions >> by & 1))
            continue;
        if (by == BY_ALLOCATION)
            add_allocation_columns(line, cell);
        else if (by == BY_REGION)
            add_region(line, cell->region);
        else if (by == BY_STACK)
            add_stack(line, name, cell->stack);
        else if (by == BY_KERNEL || by == BY_LINE)
            add_text(line, name,
                     profile_string(report->profile, by == BY_LINE ? key->line : cell->kernel));
        else if (by == BY_CAUSE)
            add_text(line, name, cell->cause ? cause_name(cell->cause - 1) : NULL);
        else if (by == BY_DEVICE)
            add_number(line, name, cell->device != 0, report->run.device_numbers[cell->device]);
        else if (by == BY_RANK)
            add_number(line, name, true, cell->rank);
        else if (by == BY_THREAD)
            add_number(line, name, cell->thread != 0, cell->thread);
    }
}

static void add_spread_columns(struct line *line, enum metric metric, bool is_known,
                               const struct spread *of) {
    if (line->is_header) {
        static const char *const parts[] = {"min", "mean", "max", "max_rank"};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            buffer_printf(&line->text, "ranks.%s.%s,", metric_name(metric), parts[i]);
        return;
    }
    add_number(line, NULL, is_known, of->min);
    add_fraction(line, NULL, is_known, 17, of->mean);
    add_number(line, NULL, is_known, of->max);
    add_number(line, NULL, is_known, of->max_rank);
}

static void add_metrics(struct line *line, const struct metrics *metrics, uint32_t which) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (which >> metric & 1)
            add_number(line, metric_name(metric), is_measured(metrics, metric),
                       metrics->value[metric]);
    }
}

static void write_line(FILE *out, struct line *line, size_t row) {
    const struct view *const view = &line->report->view;
    const struct row_key key = line->is_header ? (struct row_key){0} : view_key(view, row);
    const struct metrics metrics = line->is_header ? view->totals : view_metrics(view, row);
    add_key(line, &key);
    add_metrics(line, &metrics, ~(uint32_t)ALL_TIMES);
    struct spread spread[METRIC_COUNT] = {0};
    if (view->has_spread && !line->is_header)
        view_spread(view, row, spread);
    for (enum metric metric = 0; view->has_spread && metric < METRIC_COUNT; metric++) {
        if (!metric_cause_name(metric) && is_traffic_metric(metric))
            add_spread_columns(line, metric, is_measured(&metrics, metric), &spread[metric]);
    }
    add_origin(line, key.cell.allocation);
    add_metrics(line, &metrics, ALL_TIMES);
    if (view->totals.lower_bounds)
        add_lower_bounds(line, &metrics);
    buffer_truncate(&line->text, line->text.size - 1);
    buffer_add(&line->text, "\n");
    flush_text(out, &line->text);
}

static bool has_residency(const struct report *report) {
    const struct view *const view = &report->view;
    struct residency residency;
    for (size_t row = 0; view->dimensions == DIMENSION(ALLOCATION) && row < view->rows.count;
         row++) {
        if (residency_of(&report->facts, view_key(view, row).cell.allocation, &residency))
            return true;
    }
    return false;
}

static void write_csv(FILE *out, const struct report *report, void *context) {
    (void)context;
    struct line line = {report, true, has_residency(report), {0}};
    write_line(out, &line, 0);
    line.is_header = false;
    for (size_t row = 0; row < report->view.rows.count && !ferror(out); row++)
        write_line(out, &line, row);
    buffer_finish(&line.text);
}

const struct format csv_format = {.name = "csv", .write = write_csv};
