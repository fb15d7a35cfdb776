#include "analyze/output/text/rows.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/output/report/labels.h"
#include "analyze/symbols/shorten.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_SHOWN = 10,
    FEW_ROWS_SHOWN = 3,
    TREE_ROWS_SHOWN = 25,
    SPREAD_ROWS = 5,
    FRAMES_SHOWN = 8
};

size_t rows_shown(const struct report *report) {
    const size_t usual = report->view.options.by[0] == BY_REGION ? TREE_ROWS_SHOWN
                         : report->presentation.is_crowded       ? FEW_ROWS_SHOWN
                                                                 : ROWS_SHOWN;
    const size_t count = report->view.rows.count;
    /* A single extra row is shown, since a row for the rest would take the same room. */
    return report->presentation.top ? MIN(report->presentation.top, count)
           : count <= usual + 1     ? count
                                    : usual;
}

struct metrics add_rest_row(struct text_table *table, const struct report *report,
                            size_t name_columns) {
    struct metrics rest = {0};
    for (size_t row = rows_shown(report); row < report->view.rows.count; row++) {
        const struct metrics metrics = view_metrics(&report->view, row);
        metrics_add(&rest, &metrics);
    }
    rest.measured &= ~(uint32_t)ARRAY_TIME;
    char label[48];
    snprintf(label, sizeof label, "(%s more)",
             grouped_text(report->view.rows.count - rows_shown(report)).text);
    table_begin_row(table, 0, STYLE_DIM);
    for (size_t i = 0; i < name_columns; i++)
        table_add_cell(table, i == 0 ? label : "");
    return rest;
}

static bool shows_details(const struct view *view, enum dimension dimension) {
    return dimension == BY_INSTANCE || (dimension == BY_ALLOCATION && view->options.by_count == 1);
}

static bool has_sites(const struct view *view) {
    for (uint32_t id = 1; id <= profile_count(view->profile, TABLE_ALLOCATIONS); id++) {
        if (((const struct allocation *)profile_key(view->profile, TABLE_ALLOCATIONS, id))->site)
            return true;
    }
    return false;
}

/* Empty where it would only repeat the row's name. */
static void add_site(struct text_table *table, const struct profile *profile, uint32_t id) {
    const struct allocation *const allocation = profile_key(profile, TABLE_ALLOCATIONS, id);
    struct buffer site = {0};
    if (allocation->site && (allocation->caller || !is_named_by_line(allocation)))
        buffer_add_line_name(&site, profile, allocation->stack, allocation->site);
    table_add_cell(table, file_name_of(buffer_string(&site)));
    buffer_finish(&site);
}

static void add_details(struct text_table *table, const struct view *view, const struct cell *cell,
                        bool shows_site, bool shows_count) {
    const struct allocation *const allocation =
        profile_key(view->profile, TABLE_ALLOCATIONS, cell->allocation);
    struct allocation_values values;
    profile_values(view->profile, TABLE_ALLOCATIONS, cell->allocation, &values);
    struct instance_values instance = {.size_bytes = values.size_bytes};
    char address[24] = "";
    if (cell->instance) {
        profile_values(view->profile, TABLE_INSTANCES, cell->instance, &instance);
        snprintf(address, sizeof address, "0x%" PRIx64, instance.address);
    }
    if (view->dimensions & DIMENSION(INSTANCE))
        table_add_cell(table, address);
    else if (shows_site)
        add_site(table, view->profile, cell->allocation);
    table_add_cell(
        table, allocation->kind == KIND_UNATTRIBUTED ? "" : bytes_text(instance.size_bytes).text);
    if (shows_count)
        table_add_cell(
            table, allocation->kind == KIND_UNATTRIBUTED ? "" : count_text(values.instances).text);
}

/* Whether some row that is shown has more than one instance in a process. */
static bool has_repeats(const struct report *report) {
    const struct view *const view = &report->view;
    for (size_t row = 0; view->dimensions == DIMENSION(ALLOCATION) && row < rows_shown(report);
         row++) {
        struct allocation_values values;
        profile_values(view->profile, TABLE_ALLOCATIONS, view_key(view, row).cell.allocation,
                       &values);
        if (values.instances > MAX(report->run.active_processes, 1))
            return true;
    }
    return false;
}

static char *frames_text(const struct report *report, uint32_t stack) {
    const struct profile *const profile = report->profile;
    const size_t room = name_width(&report->presentation, report->presentation.width - 8);
    const uint32_t site = stack_from_site(profile, stack);
    const uint32_t callee = stack_from_callee(profile, stack, site);
    struct buffer text = {0};
    size_t shown = 0;
    bool is_past_site = false;
    for (uint32_t id = stack; id != 0 && shown < FRAMES_SHOWN; id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        const bool is_users = stack_from_site(profile, id) == id;
        is_past_site |= id == site;
        if (id != stack && id != callee && !(is_past_site && is_users))
            continue;
        struct buffer location = {0};
        if (frame->function)
            buffer_add_short(&location, short_location(profile, frame->location), room / 2);
        if (inference_mark(frame))
            buffer_printf(&location, "%s(%s)", location.size ? " " : "", inference_mark(frame));
        buffer_add(&text, shown++ ? "   <- " : "      ");
        buffer_add_short(&text, frame_name(profile, frame),
                         room - text_width(buffer_string(&location)));
        buffer_printf(&text, "%s%s\n", location.size ? "  " : "", buffer_string(&location));
        buffer_finish(&location);
        if (strcmp(frame_name(profile, frame), "main") == 0)
            break;
    }
    return buffer_release(&text);
}

struct metric_columns {
    enum metric metrics[METRIC_COUNT];
    size_t count;
};

static bool has_time_in_place(const struct report *report) {
    for (size_t row = 0; row < rows_shown(report); row++) {
        if (view_metrics(&report->view, row).value[METRIC_IN_PLACE_NS] > 0)
            return true;
    }
    return false;
}

static struct metric_columns add_metric_columns(struct text_table *table,
                                                const struct report *report) {
    const struct view *const view = &report->view;
    static const struct {
        enum metric metric;
        unsigned expendability;
    } usual[] = {{METRIC_HTOD_BYTES, 0},       {METRIC_DTOH_BYTES, 1},   {METRIC_DTOD_BYTES, 3},
                 {METRIC_ROUND_TRIPS, 4},      {METRIC_GPU_FAULTS, 6},   {METRIC_CPU_FAULTS, 7},
                 {METRIC_THRASHING_EVENTS, 8}, {METRIC_GPU_STALL_NS, 2}, {METRIC_GPU_TIME_NS, 1},
                 {METRIC_LAUNCHES, 5}};
    struct metric_columns columns = {0};
    bool shows_sort = view->options.sort == METRIC_COUNT;
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        const enum metric metric = usual[i].metric;
        const bool is_sort = metric == view->options.sort;
        const bool is_empty = view->totals.value[metric] == 0;
        if (is_code_time(metric) ? !(view->times >> metric & 1)
                                 : metric == METRIC_DTOD_BYTES && is_empty && !is_sort)
            continue;
        shows_sort |= is_sort;
        table_add_figures(table, metric_header(metric),
                          is_sort ? 0 : usual[i].expendability + EXPENDABLE_WHEN_EMPTY * is_empty);
        columns.metrics[columns.count++] = metric;
    }
    if (view->options.sort != METRIC_IN_PLACE_NS && has_time_in_place(report)) {
        table_add_figures(table, metric_header(METRIC_IN_PLACE_NS), 1);
        columns.metrics[columns.count++] = METRIC_IN_PLACE_NS;
    }
    if (!shows_sort) {
        table_add_figures(table, metric_header(view->options.sort), 0);
        columns.metrics[columns.count++] = view->options.sort;
    }
    return columns;
}

static void add_metric_cells(struct text_table *table, const struct metric_columns *columns,
                             const struct metrics *metrics) {
    for (size_t i = 0; i < columns->count; i++)
        table_add_cell(table, metric_text(metrics, columns->metrics[i]).text);
}

static const char *dimension_header(enum dimension dimension) {
    static const char *const headers[DIMENSION_COUNT] = {
        "ALLOCATION", "ALLOCATION", "REGION", "KERNEL", "STACK",
        "LINE",       "CAUSE",      "DEVICE", "RANK",   "THREAD"};
    return headers[dimension];
}

void write_rows(FILE *out, const struct report *report) {
    const struct view *const view = &report->view;
    const bool shows_site = has_sites(view);
    const bool shows_count = has_repeats(report);
    struct text_table table = {0};
    for (size_t i = 0; i < view->options.by_count; i++) {
        const enum dimension dimension = view->options.by[i];
        table_add_names(&table, dimension_header(dimension));
        if (dimension == BY_INSTANCE)
            table_add_figures(&table, "ADDRESS", 1);
        else if (shows_details(view, dimension) && shows_site)
            table_add_names(&table, "SITE");
        if (shows_details(view, dimension))
            table_add_figures(&table, "SIZE", 5);
        if (shows_details(view, dimension) && shows_count)
            table_add_figures(&table, "COUNT", 3);
    }
    const size_t name_columns = table.columns.count;
    const struct metric_columns columns = add_metric_columns(&table, report);

    struct buffer label = {0};
    bool shows_nobody = false;
    for (size_t row = 0; row < rows_shown(report); row++) {
        const struct row_key key = view_key(view, row);
        const struct allocation *const allocation =
            profile_key(view->profile, TABLE_ALLOCATIONS, key.cell.allocation);
        shows_nobody |= allocation && allocation->kind == KIND_UNATTRIBUTED;
        /* Whoever picks allocations by name wants to know where they come from. */
        const bool shows_origin = allocation && view->options.filters.allocation &&
                                  view->dimensions == DIMENSION(ALLOCATION);
        const uint32_t stack = shows_origin ? allocation->stack : key.cell.stack;
        table_begin_row(&table, 0, STYLE_PLAIN)->below = stack ? frames_text(report, stack) : NULL;
        for (size_t i = 0; i < view->options.by_count; i++) {
            buffer_truncate(&label, 0);
            buffer_add_label(&label, view, &key, view->options.by[i]);
            table_add_cell(&table, label.data);
            if (shows_details(view, view->options.by[i]))
                add_details(&table, view, &key.cell, shows_site, shows_count);
        }
        const struct metrics metrics = view_metrics(view, row);
        add_metric_cells(&table, &columns, &metrics);
    }
    if (rows_shown(report) < view->rows.count) {
        const struct metrics rest = add_rest_row(&table, report, name_columns);
        add_metric_cells(&table, &columns, &rest);
    }
    table_write(out, &table, &report->presentation);
    if (shows_nobody && report->run.features & UM_FEATURE_ALLOCATIONS)
        write_wrapped(out, &report->presentation, STYLE_DIM, "",
                      "(unattributed): unused space that moves along with small allocations, or "
                      "untracked memory.");
    buffer_finish(&label);
}

static void begin_labelled_row(struct text_table *table, const struct report *report,
                               const struct view *view, size_t row) {
    const struct row_key key = view_key(view, row);
    struct buffer label = {0};
    buffer_add_labels(&label, view, &key, 0, &report->presentation);
    table_begin_row(table, 0, STYLE_PLAIN);
    table_add_cell(table, label.data);
    buffer_finish(&label);
}

void write_rank_spread(FILE *out, const struct report *report) {
    const struct view *const view = &report->view;
    if (!view->has_spread || view->rows.count == 0 || view->rows.items[0].weight == 0)
        return;
    struct text_table table = {0};
    table_add_names(&table, "ACROSS RANKS");
    static const char *const headers[] = {"METRIC", "MIN", "MEAN", "MAX", "WORST RANK"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        table_add_figures(&table, headers[i], i == 1 || i == 2);
    for (size_t row = 0;
         row < MIN(rows_shown(report), SPREAD_ROWS) && view->rows.items[row].weight > 0; row++) {
        const struct metrics metrics = view_metrics(view, row);
        const enum metric metric = telling_metric(view, &metrics);
        struct spread spread[METRIC_COUNT];
        view_spread(view, row, spread);
        char rank[16];
        snprintf(rank, sizeof rank, "%u", spread[metric].max_rank);
        begin_labelled_row(&table, report, view, row);
        table_add_cell(&table, metric_header(metric));
        table_add_cell(&table, value_text(metric, spread[metric].min).text);
        table_add_cell(&table, value_text(metric, (uint64_t)MIN(spread[metric].mean, 1e19)).text);
        table_add_cell(&table, value_text(metric, spread[metric].max).text);
        table_add_cell(&table, rank);
    }
    fputc('\n', out);
    table_write(out, &table, &report->presentation);
}

static void add_share(struct text_table *table, double share) {
    char text[32];
    snprintf(text, sizeof text, "%.0f%%", 100 * share);
    table_add_cell(table, text);
}

void write_residency(FILE *out, const struct report *report) {
    const struct view *const view = &report->view;
    const size_t limit = report->presentation.top ? report->presentation.top : ROWS_SHOWN;
    if (view->dimensions != DIMENSION(ALLOCATION) || !(report->run.features & UM_FEATURE_RESIDENCY))
        return;
    struct text_table table = {0};
    table_add_names(&table, "RESIDENCY (SAMPLED)");
    static const char *const headers[] = {"ON HOST", "ON GPU", "NET TO GPU", "NET TO HOST"};
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        table_add_figures(&table, headers[i], (unsigned)i);
    for (size_t row = 0; row < view->rows.count && table.rows.count < limit; row++) {
        struct residency residency;
        if (!residency_of(&report->facts, view_key(view, row).cell.allocation, &residency))
            continue;
        begin_labelled_row(&table, report, view, row);
        add_share(&table, residency.host_share);
        add_share(&table, residency.gpu_share);
        table_add_cell(&table, bytes_text(residency.to_gpu_bytes).text);
        table_add_cell(&table, bytes_text(residency.to_host_bytes).text);
    }
    if (table.rows.count == 0) {
        free(table.columns.items);
        return;
    }
    fputc('\n', out);
    table_write(out, &table, &report->presentation);
}
