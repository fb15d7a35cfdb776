#include "analyze/output/text/tree.h"

#include "analyze/output/report/labels.h"
#include "analyze/output/report/region_tree.h"
#include "analyze/output/text/rows.h"

enum { INDENT = 2 };

struct tree_column {
    const char *header;
    enum metric metric;
    bool is_inclusive;
    unsigned expendability;
};

struct tree_columns {
    struct tree_column items[14];
    size_t count;
};

static struct tree_columns columns_for(const struct view *view) {
    static const struct tree_column usual[] = {
        {"INCL TO GPU", METRIC_HTOD_BYTES, true, 0}, {"TO HOST", METRIC_DTOH_BYTES, true, 1},
        {"STALL", METRIC_GPU_STALL_NS, true, 2},     {"EXCL TO GPU", METRIC_HTOD_BYTES, false, 0},
        {"TO HOST", METRIC_DTOH_BYTES, false, 3},    {"STALL", METRIC_GPU_STALL_NS, false, 4},
        {"GPU FLT", METRIC_GPU_FAULTS, false, 6},    {"CPU FLT", METRIC_CPU_FAULTS, false, 7},
        {"GPU TIME", METRIC_GPU_TIME_NS, true, 2},   {"WALL", METRIC_WALL_NS, false, 1},
        {"ENTRIES", METRIC_ENTRIES, false, 5}};
    struct tree_columns columns = {0};
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (!is_code_time(usual[i].metric) || view->times >> usual[i].metric & 1)
            columns.items[columns.count++] = usual[i];
    }
    const enum metric extras[] = {view->totals.value[METRIC_DTOD_BYTES] ? METRIC_DTOD_BYTES
                                                                        : METRIC_COUNT,
                                  view->options.sort};
    for (size_t i = 0; i < COUNT_OF(extras); i++) {
        bool is_new = extras[i] != METRIC_COUNT;
        for (size_t c = 0; c < columns.count; c++)
            is_new &= columns.items[c].metric != extras[i];
        if (is_new)
            columns.items[columns.count++] =
                (struct tree_column){metric_header(extras[i]), extras[i], false, 0};
    }
    return columns;
}

/* `inclusive` is NULL for rows that have nothing inside them. */
static void add_figures(struct text_table *table, const struct tree_columns *columns,
                        const struct metrics *inclusive, const struct metrics *exclusive) {
    for (size_t c = 0; c < columns->count; c++) {
        const struct metrics *const metrics =
            columns->items[c].is_inclusive ? inclusive : exclusive;
        table_add_cell(table, metrics ? metric_text(metrics, columns->items[c].metric).text : "");
    }
}

static void add_node(struct text_table *table, const struct report *report,
                     const struct tree_columns *columns, const struct region_node *node) {
    const struct view *const view = &report->view;
    const bool has_members = view->options.by_count > 1;
    const struct region *const region = profile_key(report->profile, TABLE_REGIONS, node->region);
    table_begin_row(table, INDENT * node->depth, has_members ? STYLE_BOLD : STYLE_PLAIN);
    table_add_cell(table,
                   region ? profile_string(report->profile, region->name) : "(unattributed)");
    /* A region that is shown only as an ancestor leaves its own figures to the last row. */
    const bool is_hidden =
        !has_members && node->rows.count > 0 && node->rows.items[0] >= rows_shown(report);
    add_figures(table, columns, &node->inclusive, is_hidden ? NULL : &node->exclusive);

    for (size_t i = 0;
         has_members && i < node->rows.count && node->rows.items[i] < rows_shown(report); i++) {
        const struct row_key key = view_key(view, node->rows.items[i]);
        const struct metrics metrics = view_metrics(view, node->rows.items[i]);
        struct buffer label = {0};
        buffer_add(&label, "· ");
        buffer_add_labels(&label, view, &key, 1, &report->presentation);
        table_begin_row(table, INDENT * (node->depth + 1), STYLE_PLAIN);
        table_add_cell(table, label.data);
        add_figures(table, columns, NULL, &metrics);
        buffer_finish(&label);
    }
}

void write_region_tree(FILE *out, const struct report *report) {
    const struct tree_columns columns = columns_for(&report->view);
    struct text_table table = {0};
    table_add_names(&table, "REGION");
    for (size_t c = 0; c < columns.count; c++)
        table_add_figures(&table, columns.items[c].header, columns.items[c].expendability);

    struct region_tree tree;
    region_tree_init(&tree, &report->view, rows_shown(report), SIZE_MAX);
    for (size_t i = 0; i < tree.nodes.count; i++)
        add_node(&table, report, &columns, tree.nodes.items[i]);
    region_tree_finish(&tree);
    if (rows_shown(report) < report->view.rows.count) {
        struct metrics rest = add_rest_row(&table, report, 1);
        rest.measured &= ~(uint32_t)REGION_TIMES;
        add_figures(&table, &columns, NULL, &rest);
    }
    table_write(out, &table, &report->presentation);
}
