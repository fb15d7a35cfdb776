#include "analyze/output/html/tables.h"

#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/model/site.h"
#include "analyze/output/html/strings.h"
#include "analyze/output/report/labels.h"
#include "analyze/output/report/region_tree.h"

#include <inttypes.h>

enum {
    ALLOCATIONS_BYTES = 500000,
    TABLE_BYTES = 200000,
    REGIONS_SHOWN = 2000,
    RANK_BARS = 512,
    FRAMES_SHOWN = 32,
    ALLOCATION_STACKS = 200,
    NAME_WIDTH = 100,
};

static void add_metrics(struct buffer *out, const char *key, const struct metrics *metrics) {
    add_separator(out);
    buffer_printf(out, "\"%s\":[", key);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        add_separator(out);
        if (is_measured(metrics, metric))
            buffer_add_number(out, metrics->value[metric]);
        else
            buffer_add(out, "null");
    }
    buffer_add(out, "]");
}

static void add_name(struct buffer *out, const char *key, const char *name) {
    add_separator(out);
    buffer_printf(out, "\"%s\":", key);
    add_short_string(out, name, NAME_WIDTH);
}

static const char *place_of(const struct profile *profile, uint32_t location) {
    return location ? file_name_of(profile_string(profile, location)) : NULL;
}

static void add_imbalance(struct buffer *out, const struct view *view, size_t row) {
    const struct metrics metrics = view_metrics(view, row);
    const enum metric metric = telling_metric(view, &metrics);
    struct spread spread[METRIC_COUNT];
    view_spread(view, row, spread);
    const struct spread *const of = &spread[metric];
    if (of->max > 0)
        buffer_printf(out,
                      ",\"spread\":{\"metric\":\"%s\",\"min\":%" PRIu64
                      ",\"mean\":%.6g,\"max\":%" PRIu64 ",\"rank\":%u}",
                      metric_name(metric), of->min, of->mean, of->max, of->max_rank);
}

static void add_frames(struct buffer *out, const struct profile *profile, uint32_t stack) {
    buffer_add(out, ",\"frames\":[");
    size_t shown = 0;
    for (uint32_t id = stack; id != 0; id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        const bool is_cut = shown++ == FRAMES_SHOWN;
        add_separator(out);
        buffer_add(out, "{");
        add_name(out, "name", is_cut ? "…" : frame_name(profile, frame));
        add_name(out, "site",
                 !is_cut && frame->function ? place_of(profile, frame->location) : NULL);
        buffer_add(out, "}");
        if (is_cut || strcmp(frame_name(profile, frame), "main") == 0)
            break;
    }
    buffer_add(out, "]");
}

static void describe_allocation(struct buffer *out, const struct report *report,
                                const struct view *view, size_t row) {
    const uint32_t id = view_key(view, row).cell.allocation;
    const struct allocation *const key = profile_key(report->profile, TABLE_ALLOCATIONS, id);
    struct allocation_values values;
    profile_values(report->profile, TABLE_ALLOCATIONS, id, &values);
    add_name(out, "name", allocation_label(report->profile, id));
    add_name(out, "site", place_of(report->profile, key->site));
    buffer_printf(out, ",\"id\":%u,\"kind\":\"%s\"", id, memory_kind_name(key->kind));
    if (key->kind != KIND_UNATTRIBUTED)
        buffer_printf(out, ",\"size\":%" PRIu64 ",\"instances\":%" PRIu64, values.size_bytes,
                      values.instances);
    if (key->stack && row < ALLOCATION_STACKS)
        add_frames(out, report->profile,
                   stack_from_location(report->profile, key->stack, key->site));
    struct residency of;
    if (residency_of(&report->facts, id, &of))
        buffer_printf(out,
                      ",\"residency\":{\"host\":%.4f,\"gpu\":%.4f,\"toGpu\":%" PRIu64
                      ",\"toHost\":%" PRIu64 "}",
                      of.host_share, of.gpu_share, of.to_gpu_bytes, of.to_host_bytes);
    if (view->has_spread)
        add_imbalance(out, view, row);
}

static void describe_kernel(struct buffer *out, const struct report *report,
                            const struct view *view, size_t row) {
    const char *const name = profile_string(report->profile, view_key(view, row).cell.kernel);
    add_name(out, "name", name ? name : "(no kernel)");
}

static void describe_stack(struct buffer *out, const struct report *report, const struct view *view,
                           size_t row) {
    const struct profile *const profile = report->profile;
    const struct cell cell = view_key(view, row).cell;
    const struct frame *const site = stack_frame(profile, stack_from_site(profile, cell.stack));
    add_name(out, "name", site ? frame_name(profile, site) : "(no stack)");
    add_name(out, "site", site && site->function ? place_of(profile, site->location) : NULL);
    add_name(out, "allocation", allocation_label(profile, cell.allocation));
    add_frames(out, profile, cell.stack);
}

typedef void describer(struct buffer *out, const struct report *report, const struct view *view,
                       size_t row);

static void add_rows(struct buffer *out, const char *key, const struct report *report,
                     const struct view *view, describer *describe, size_t bytes) {
    buffer_printf(out, ",\"%s\":[", key);
    const size_t limit = out->size + bytes;
    struct metrics rest = {0};
    size_t rest_count = 0;
    for (size_t row = 0; row < view->rows.count; row++) {
        const struct metrics metrics = view_metrics(view, row);
        if (out->size >= limit) {
            metrics_add(&rest, &metrics);
            rest_count++;
            continue;
        }
        add_separator(out);
        buffer_add(out, "{");
        describe(out, report, view, row);
        add_metrics(out, "metrics", &metrics);
        buffer_add(out, "}");
    }
    if (rest_count > 0) {
        buffer_printf(out, ",{\"name\":\"(%s more)\",\"isRest\":true",
                      grouped_text(rest_count).text);
        add_metrics(out, "metrics", &rest);
        buffer_add(out, "}");
    }
    buffer_add(out, "]");
}

static void add_regions(struct buffer *out, const struct report *report) {
    struct view view;
    struct region_tree tree;
    report_view_by(&view, report, (const enum dimension[]){BY_REGION, BY_ALLOCATION}, 2);
    region_tree_init(&tree, &view, SIZE_MAX, REGIONS_SHOWN);
    buffer_printf(out, ",\"regionCount\":%zu,\"regions\":[", tree.region_count);
    const size_t limit = out->size + 2 * TABLE_BYTES;
    for (size_t i = 0; i < tree.nodes.count && out->size < limit; i++) {
        const struct region_node *const node = tree.nodes.items[i];
        const struct region *const key = profile_key(report->profile, TABLE_REGIONS, node->region);
        add_separator(out);
        buffer_printf(out, "{\"depth\":%u", node->depth);
        add_name(out, "name", key ? profile_string(report->profile, key->name) : "(no region)");
        add_name(
            out, "allocation",
            allocation_label(report->profile, view_key(&view, node->first_row).cell.allocation));
        add_metrics(out, "metrics", &node->inclusive);
        add_metrics(out, "exclusive", &node->exclusive);
        buffer_add(out, "}");
    }
    buffer_add(out, "]");
    region_tree_finish(&tree);
    view_finish(&view);
}

/* In a large job, a bar stands for neighbouring ranks and shows their maxima. */
static void add_ranks(struct buffer *out, const struct report *report) {
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_RANK}, 1);
    struct map rows = {0};
    for (size_t row = 0; row < view.rows.count; row++)
        map_put_number(&rows, view_key(&view, row).cell.rank, row + 1);
    const struct run_rank *const ranks = report->run.ranks.items;
    const size_t count = report->run.ranks.count;
    const size_t step = (count + RANK_BARS - 1) / RANK_BARS;
    buffer_add(out, ",\"ranks\":[");
    for (size_t first = 0; first < count; first += step) {
        const size_t end = MIN(first + step, count);
        struct metrics most = {0};
        for (size_t i = first; i < end; i++) {
            const size_t row = map_get(&rows, ranks[i].rank).number;
            const struct metrics own = row ? view_metrics(&view, row - 1) : (struct metrics){0};
            most.measured |= ranks[i].measured;
            for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
                most.value[metric] = MAX(most.value[metric], own.value[metric]);
        }
        add_separator(out);
        buffer_printf(out, "{\"first\":%u,\"last\":%u", ranks[first].rank, ranks[end - 1].rank);
        add_metrics(out, "metrics", &most);
        buffer_add(out, "}");
    }
    buffer_add(out, "]");
    map_finish(&rows);
    view_finish(&view);
}

void add_tables(struct buffer *out, const struct report *report, const struct view *allocations) {
    buffer_add(out, ",\"metricNames\":[");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        buffer_printf(out, "%s\"%s\"", metric > 0 ? "," : "", metric_name(metric));
    buffer_add(out, "]");
    buffer_printf(out, ",\"lowerBounds\":%u", allocations->totals.lower_bounds);
    add_metrics(out, "totals", &allocations->totals);
    add_rows(out, "allocations", report, allocations, describe_allocation, ALLOCATIONS_BYTES);
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_KERNEL}, 1);
    add_rows(out, "kernels", report, &view, describe_kernel, TABLE_BYTES);
    view_finish(&view);
    report_view_by(&view, report, (const enum dimension[]){BY_STACK, BY_ALLOCATION}, 2);
    add_rows(out, "stacks", report, &view, describe_stack, TABLE_BYTES);
    view_finish(&view);
    add_regions(out, report);
    add_ranks(out, report);
}
