#include "analyze/diff/comparison.h"

#include "analyze/base/numbers.h"
#include "analyze/base/strings.h"

#include <stdlib.h>

/* Kernels and regions take about the same time in each run. Stalls and copies vary far more. */
enum { CODE_NOISE_SHARE = 20, TRAFFIC_NOISE_SHARE = 2 };

/* Parts are separated by a byte that no UTF-8 name holds. */
static void add_identity(struct buffer *out, const struct view *view,
                         const struct array_pairs *arrays, enum run_side side, size_t row) {
    const struct profile *const profile = view->profile;
    const struct cell cell = view_key(view, row).cell;
    buffer_add_array_identity(out, arrays, side, cell.allocation);
    buffer_add(out, "\xff");
    buffer_add_region_path(out, profile, cell.region, "\xfe");
    buffer_add(out, "\xff");
    buffer_add(out, or_empty(profile_string(profile, cell.kernel)));
}

static uint64_t size_of_change(const struct compared_row *row, enum metric sort) {
    const struct metrics *const base = &row->metrics[SIDE_BASE];
    const struct metrics *const changed = &row->metrics[SIDE_NEW];
    if (sort < METRIC_COUNT)
        return distance(base->value[sort], changed->value[sort]);
    uint64_t bytes = 0;
    for (enum direction direction = 0; direction < DIRECTION_COUNT; direction++)
        bytes +=
            distance(base->value[bytes_metric(direction)], changed->value[bytes_metric(direction)]);
    return bytes;
}

static int compare_changes(const void *left, const void *right, void *context) {
    const struct compared_row *const a = left;
    const struct compared_row *const b = right;
    const struct view_options *const options = context;
    if (options->order == ORDER_BY_NAME || options->order == ORDER_BY_SITE)
        return strverscmp(a->identity, b->identity);
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    const enum metric sorts[] = {options->sort, METRIC_GPU_TIME_NS, METRIC_WALL_NS,
                                 METRIC_GPU_STALL_NS};
    for (size_t i = 0; i < COUNT_OF(sorts); i++) {
        if (size_of_change(a, sorts[i]) != size_of_change(b, sorts[i]))
            return COMPARE(size_of_change(b, sorts[i]), size_of_change(a, sorts[i]));
    }
    return strverscmp(a->identity, b->identity);
}

void comparison_init(struct comparison *comparison, const struct view *const views[SIDE_COUNT],
                     const struct array_pairs *arrays) {
    *comparison = (struct comparison){0};
    struct buffer identity = {0};
    for (enum run_side side = 0; side < SIDE_COUNT; side++) {
        for (size_t row = 0; row < views[side]->rows.count; row++) {
            buffer_truncate(&identity, 0);
            add_identity(&identity, views[side], arrays, side, row);
            const uint32_t id = interner_add(&comparison->identities, identity.data);
            if (id > comparison->rows.count)
                VECTOR_PUSH(
                    &comparison->rows,
                    (struct compared_row){.identity = interner_key(&comparison->identities, id)});
            struct compared_row *const compared = &comparison->rows.items[id - 1];
            const struct metrics metrics = view_metrics(views[side], row);
            compared->row[side] = compared->is_in[side] ? compared->row[side] : row;
            compared->is_in[side] = true;
            if (views[side]->options.order != ORDER_BY_METRIC)
                compared->weight = MAX(compared->weight, views[side]->rows.items[row].weight);
            metrics_add(&compared->metrics[side], &metrics);
        }
    }
    for (size_t i = 0; i < comparison->rows.count; i++) {
        for (enum run_side side = 0; side < SIDE_COUNT; side++) {
            if (!comparison->rows.items[i].is_in[side])
                comparison->rows.items[i].metrics[side].measured =
                    (views[side]->totals.measured & ~(uint32_t)CODE_TIMES) | views[side]->times |
                    (views[side]->dimensions & DIMENSION(ALLOCATION)
                         ? views[side]->run->measured_times & ARRAY_TIME
                         : 0);
        }
    }
    VECTOR_SORT(&comparison->rows, compare_changes, &views[SIDE_BASE]->options);
    buffer_finish(&identity);
}

void comparison_finish(struct comparison *comparison) {
    interner_finish(&comparison->identities);
    free(comparison->rows.items);
}

bool has_changed(enum metric metric, uint64_t before, uint64_t after) {
    const uint64_t share = is_traffic_metric(metric) ? TRAFFIC_NOISE_SHARE : CODE_NOISE_SHARE;
    return distance(before, after) >
           (metric_unit(metric) == UNIT_NANOSECONDS ? MIN(before, after) / share : 0);
}

enum change change_of(const struct compared_row *row, uint32_t shown) {
    if (!row->is_in[SIDE_BASE] || !row->is_in[SIDE_NEW])
        return row->is_in[SIDE_NEW] ? CHANGE_NEW : CHANGE_VANISHED;
    const struct metrics *const base = &row->metrics[SIDE_BASE];
    const struct metrics *const changed = &row->metrics[SIDE_NEW];
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if ((shown & base->measured & changed->measured) >> metric & 1 &&
            has_changed(metric, base->value[metric], changed->value[metric]))
            return CHANGE_CHANGED;
    }
    return CHANGE_NONE;
}
