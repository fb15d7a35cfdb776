#include "analyze/output/html/tables.h"

#include "analyze/base/strings.h"
#include "analyze/base/units.h"
#include "analyze/model/site.h"
#include "analyze/output/html/strings.h"
#include "analyze/output/report/labels.h"
#include "analyze/output/report/region_tree.h"

#include <stdlib.h>

enum {
    ALLOCATIONS_BYTES = 500000,
    TABLE_BYTES = 200000,
    REGIONS_SHOWN = 2000,
    RANK_BARS = 512,
    FRAMES_SHOWN = 32,
    ALLOCATION_STACKS = 200,
    NAME_WIDTH = 100,
};

static void add_metrics(struct json *out, const char *key, const struct metrics *metrics) {
    json_open_array(out, key);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_number_or_null(out, NULL, is_measured(metrics, metric), metrics->value[metric]);
    json_close_array(out);
}

static void add_name(struct json *out, const char *key, const char *name) {
    add_short_string(out, key, name, NAME_WIDTH);
}

static const char *place_of(const struct profile *profile, uint32_t location) {
    return location ? file_name_of(profile_string(profile, location)) : NULL;
}

static void add_imbalance(struct json *out, const struct view *view, size_t row) {
    const struct metrics metrics = view_metrics(view, row);
    const enum metric metric = telling_metric(view, &metrics);
    struct spread spread[METRIC_COUNT];
    view_spread(view, row, spread);
    const struct spread *const of = &spread[metric];
    if (of->max == 0)
        return;
    json_open_object(out, "spread");
    json_string(out, "metric", metric_name(metric));
    json_number(out, "min", of->min);
    buffer_printf(json_value(out, "mean"), "%.6g", of->mean);
    json_number(out, "max", of->max);
    json_number(out, "rank", of->max_rank);
    json_close_object(out);
}

static void add_frame_members(struct json *out, const struct profile *profile,
                              const struct frame *frame) {
    add_name(out, "name", frame_name(profile, frame));
    add_name(out, "site", frame->function ? place_of(profile, frame->location) : NULL);
    if (inference_mark(frame))
        json_string(out, "inference", inference_mark(frame));
}

static void add_frames(struct json *out, const struct profile *profile, uint32_t stack) {
    json_open_array(out, "frames");
    size_t shown = 0;
    for (uint32_t id = stack; id != 0; id = stack_caller(profile, id)) {
        const struct frame *const frame = stack_frame(profile, id);
        const bool is_cut = shown++ == FRAMES_SHOWN;
        json_open_object(out, NULL);
        if (is_cut)
            add_name(out, "name", "…");
        else
            add_frame_members(out, profile, frame);
        json_close_object(out);
        if (is_cut || strcmp(frame_name(profile, frame), "main") == 0)
            break;
    }
    json_close_array(out);
}

static void add_residency(struct json *out, const struct residency *residency) {
    json_open_object(out, "residency");
    buffer_printf(json_value(out, "host"), "%.4f", residency->host_share);
    buffer_printf(json_value(out, "gpu"), "%.4f", residency->gpu_share);
    json_number(out, "toGpu", residency->to_gpu_bytes);
    json_number(out, "toHost", residency->to_host_bytes);
    json_close_object(out);
}

static void describe_allocation(struct json *out, const struct report *report,
                                const struct view *view, size_t row) {
    const uint32_t id = view_key(view, row).cell.allocation;
    const struct allocation *const key = profile_key(report->profile, TABLE_ALLOCATIONS, id);
    struct allocation_values values;
    profile_values(report->profile, TABLE_ALLOCATIONS, id, &values);
    add_name(out, "name", allocation_label(report->profile, id));
    add_name(out, "site", place_of(report->profile, key->site));
    json_number(out, "id", id);
    json_string(out, "kind", memory_kind_name(key->kind));
    if (key->kind != KIND_UNATTRIBUTED) {
        json_number(out, "size", values.size_bytes);
        json_number(out, "instances", values.instances);
        if (values.total_bytes / MAX(values.instances, 1) < values.size_bytes)
            json_bool(out, "sizeVaries", true);
    }
    if (key->stack && row < ALLOCATION_STACKS)
        add_frames(out, report->profile,
                   stack_from_location(report->profile, key->stack, key->site));
    struct residency of;
    if (residency_of(&report->facts, id, &of))
        add_residency(out, &of);
    if (view->has_spread)
        add_imbalance(out, view, row);
}

static void describe_kernel(struct json *out, const struct report *report, const struct view *view,
                            size_t row) {
    const char *const name = profile_string(report->profile, view_key(view, row).cell.kernel);
    add_name(out, "name", name ? name : "(no kernel)");
}

static void describe_stack(struct json *out, const struct report *report, const struct view *view,
                           size_t row) {
    const struct profile *const profile = report->profile;
    const struct cell cell = view_key(view, row).cell;
    const struct frame *const site = stack_frame(profile, stack_from_site(profile, cell.stack));
    if (site)
        add_frame_members(out, profile, site);
    else
        add_name(out, "name", "(no stack)");
    add_name(out, "allocation", allocation_label(profile, cell.allocation));
    add_frames(out, profile, cell.stack);
}

typedef void describer(struct json *out, const struct report *report, const struct view *view,
                       size_t row);

static void add_rows(struct json *out, const char *key, const struct report *report,
                     const struct view *view, describer *describe, size_t bytes) {
    json_open_array(out, key);
    const size_t limit = out->text.size + bytes;
    struct metrics rest = {0};
    size_t rest_count = 0;
    for (size_t row = 0; row < view->rows.count; row++) {
        struct metrics metrics = view_metrics(view, row);
        /* Memsets and copies have rows among the kernels, but are not timed. */
        if (metrics.value[METRIC_LAUNCHES] == 0)
            metrics.measured &= ~(uint32_t)KERNEL_TIMES;
        if (out->text.size >= limit) {
            metrics_add(&rest, &metrics);
            rest_count++;
            continue;
        }
        json_open_object(out, NULL);
        describe(out, report, view, row);
        add_metrics(out, "metrics", &metrics);
        json_close_object(out);
    }
    if (rest_count > 0) {
        char name[48];
        snprintf(name, sizeof name, "(%s more)", grouped_text(rest_count).text);
        json_open_object(out, NULL);
        json_string(out, "name", name);
        json_bool(out, "isRest", true);
        add_metrics(out, "metrics", &rest);
        json_close_object(out);
    }
    json_close_array(out);
}

/* For each region, the costliest allocation in it or in one inside it. The caller frees them. */
static uint32_t *costliest_allocations(const struct report *report) {
    uint32_t *const costliest =
        allocate(profile_count(report->profile, TABLE_REGIONS) + 1, sizeof *costliest);
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_REGION, BY_ALLOCATION}, 2);
    for (size_t row = 0; row < view.rows.count; row++) {
        const struct cell cell = view_key(&view, row).cell;
        for (uint32_t region = cell.region; costliest[region] == 0;) {
            costliest[region] = cell.allocation;
            const struct region *const key = profile_key(report->profile, TABLE_REGIONS, region);
            if (!key || key->parent == 0)
                break;
            region = key->parent;
        }
    }
    view_finish(&view);
    return costliest;
}

/* A region's own wall time already holds that of the regions inside it, so it is not summed. */
static struct metrics inclusive_of(const struct region_node *node) {
    struct metrics metrics = node->inclusive;
    metrics.value[METRIC_WALL_NS] = node->exclusive.value[METRIC_WALL_NS];
    metrics.value[METRIC_ENTRIES] = node->exclusive.value[METRIC_ENTRIES];
    metrics.measured &= node->exclusive.measured | ~(uint32_t)REGION_TIMES;
    return metrics;
}

static void add_regions(struct json *out, const struct report *report) {
    uint32_t *const costliest = costliest_allocations(report);
    struct view view;
    struct region_tree tree;
    report_view_by(&view, report, (const enum dimension[]){BY_REGION}, 1);
    region_tree_init(&tree, &view, SIZE_MAX, REGIONS_SHOWN);
    json_number(out, "regionCount", tree.region_count);
    json_open_array(out, "regions");
    const size_t limit = out->text.size + 2 * TABLE_BYTES;
    for (size_t i = 0; i < tree.nodes.count && out->text.size < limit; i++) {
        const struct region_node *const node = tree.nodes.items[i];
        const struct region *const key = profile_key(report->profile, TABLE_REGIONS, node->region);
        const struct metrics inclusive = inclusive_of(node);
        json_open_object(out, NULL);
        json_number(out, "depth", node->depth);
        add_name(out, "name", key ? profile_string(report->profile, key->name) : "(no region)");
        if (costliest[node->region])
            add_name(out, "allocation", allocation_label(report->profile, costliest[node->region]));
        add_metrics(out, "metrics", &inclusive);
        add_metrics(out, "exclusive", &node->exclusive);
        json_close_object(out);
    }
    json_close_array(out);
    region_tree_finish(&tree);
    view_finish(&view);
    free(costliest);
}

/* In a large job, a bar stands for neighbouring ranks and shows their maxima. */
static void add_ranks(struct json *out, const struct report *report) {
    struct view view;
    report_view_by(&view, report, (const enum dimension[]){BY_RANK}, 1);
    struct map rows = {0};
    for (size_t row = 0; row < view.rows.count; row++)
        map_put_number(&rows, view_key(&view, row).cell.rank, row + 1);
    const struct run_rank *const ranks = report->run.ranks.items;
    const size_t count = report->run.ranks.count;
    const size_t step = (count + RANK_BARS - 1) / RANK_BARS;
    json_open_array(out, "ranks");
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
        json_open_object(out, NULL);
        json_number(out, "first", ranks[first].rank);
        json_number(out, "last", ranks[end - 1].rank);
        add_metrics(out, "metrics", &most);
        json_close_object(out);
    }
    json_close_array(out);
    map_finish(&rows);
    view_finish(&view);
}

void add_tables(struct json *out, const struct report *report, const struct view *allocations) {
    json_open_array(out, "metricNames");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        json_string(out, NULL, metric_name(metric));
    json_close_array(out);
    json_number(out, "lowerBounds", allocations->totals.lower_bounds);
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
