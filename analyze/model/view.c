#include "analyze/model/view.h"

#include "analyze/model/site.h"
#include "lib/format/number_list.h"

#include <stdlib.h>
#include <string.h>

static uint32_t grouping_of(const struct view_options *options) {
    uint32_t dimensions = 0;
    for (size_t i = 0; i < options->by_count; i++)
        dimensions |= 1U << options->by[i];
    return dimensions | (dimensions & DIMENSION(INSTANCE) ? DIMENSION(ALLOCATION) : 0);
}

uint32_t view_dimensions(const struct view_options *options) {
    return grouping_of(options) | filters_dimensions(&options->filters);
}

bool view_is_by_allocation(const struct view_options *options) {
    return grouping_of(options) & DIMENSION(ALLOCATION);
}

uint64_t time_lost(const struct metrics *metrics) {
    return MAX(metrics->value[METRIC_GPU_STALL_NS] + metrics->value[METRIC_THROTTLE_NS],
               metrics->value[METRIC_COPY_NS]);
}

static const struct cell *cell_of(const struct view *view, uint32_t id) {
    return profile_key(view->profile, view->table, id);
}

static struct row_key key_of(const struct view *view, uint32_t id) {
    const struct cell *const cell = cell_of(view, id);
    struct row_key key = {cell_keeping(*cell, view->dimensions & ~DIMENSION(LINE)), 0};
    if (view->dimensions & DIMENSION(LINE))
        key.line = (uint32_t)map_get(&view->lines, cell->stack).number;
    return key;
}

struct row_key view_key(const struct view *view, size_t row) {
    return key_of(view, view->cells.items[view->rows.items[row].first]);
}

static bool is_system_memory(const struct view *view, const struct cell *cell) {
    const struct allocation *const allocation =
        profile_key(view->profile, TABLE_ALLOCATIONS, cell->allocation);
    return allocation && allocation->kind == KIND_SYSTEM;
}

static uint32_t measured_in(const struct view *view, const struct cell *cell,
                            const struct metrics *figures) {
    const bool knows_rank =
        view->table == TABLE_RANK_CELLS || view->profile->dimensions & DIMENSION(RANK);
    uint32_t measured = knows_rank ? run_measured_by(view->run, cell->rank) : view->run->measured;
    for (enum metric metric = 0; is_system_memory(view, cell) && metric < METRIC_COUNT; metric++) {
        if (figures->value[metric] == 0 && !(view->run->measured_system >> metric & 1))
            measured &= ~(1U << metric);
    }
    return measured | (cell->region ? view->times : view->times & KERNEL_TIMES);
}

/* CPU faults are counted from samples in system memory, and wherever CUPTI was not asked for
 * faults, so the count is a lower bound. */
static void mark_lower_bounds(const struct view *view, const struct cell *cell,
                              struct metrics *figures) {
    if (is_system_memory(view, cell) || !is_measured(figures, METRIC_GPU_FAULTS))
        figures->lower_bounds = 1U << METRIC_CPU_FAULTS;
}

/* "At least 0" is no measurement. */
static void forget_empty_bounds(struct metrics *figures) {
    if (figures->value[METRIC_CPU_FAULTS] == 0)
        figures->measured &= ~figures->lower_bounds;
}

static void add_cell(const struct view *view, uint32_t id, bool is_of_one_array,
                     struct metrics *sum) {
    struct cell_values values;
    profile_values(view->profile, view->table, id, &values);
    struct metrics part = {0};
    memcpy(part.value, values.value, sizeof part.value);
    for (enum direction direction = 0; is_of_one_array && direction < DIRECTION_COUNT; direction++)
        part.value[count_metric(direction)] += values.shared_count[direction];
    part.measured = measured_in(view, cell_of(view, id), &part);
    part.measured |= is_of_one_array ? view->run->measured_times & ARRAY_TIME : 0;
    part.value[METRIC_IN_PLACE_NS] *= is_measured(&part, METRIC_IN_PLACE_NS);
    if (view->run->has_lost_samples)
        mark_lower_bounds(view, cell_of(view, id), &part);
    metrics_add(sum, &part);
}

static struct metrics sum_cells(const struct view *view, size_t first, size_t count) {
    struct metrics sum = {0};
    for (size_t i = first; i < first + count; i++)
        add_cell(view, view->cells.items[i],
                 view->has_one_allocation || view->dimensions & DIMENSION(ALLOCATION), &sum);
    forget_empty_bounds(&sum);
    return sum;
}

struct metrics view_metrics(const struct view *view, size_t row) {
    return sum_cells(view, view->rows.items[row].first, view->rows.items[row].count);
}

struct metrics view_cell_metrics(const struct view *view, size_t index) {
    struct metrics metrics = {0};
    add_cell(view, view->cells.items[index], view->has_one_allocation, &metrics);
    return metrics;
}

static bool is_rank_selected(const struct view *view, uint32_t rank) {
    return !view->options.filters.ranks || um_number_list_holds(view->options.filters.ranks, rank);
}

void view_spread(const struct view *view, size_t row, struct spread spread[METRIC_COUNT]) {
    uint64_t sums[METRIC_COUNT] = {0};
    uint32_t counts[METRIC_COUNT] = {0};
    memset(spread, 0, METRIC_COUNT * sizeof *spread);
    size_t next = view->rows.items[row].first;
    const size_t end = next + view->rows.items[row].count;
    for (size_t i = 0; i < view->run->ranks.count; i++) {
        const struct run_rank *const rank = &view->run->ranks.items[i];
        const size_t first = next;
        while (next < end && cell_of(view, view->cells.items[next])->rank <= rank->rank)
            next++;
        const struct metrics metrics = sum_cells(view, first, next - first);
        const uint32_t measured = is_rank_selected(view, rank->rank) && rank->measured
                                      ? rank->measured | view->times | ARRAY_TIME
                                      : 0;
        for (uint32_t bits = measured & ((1U << METRIC_COUNT) - 1); bits; bits &= bits - 1) {
            const enum metric metric = __builtin_ctz(bits);
            const uint64_t value = metrics.value[metric];
            struct spread *const of = &spread[metric];
            of->min = counts[metric] == 0 ? value : MIN(of->min, value);
            if (counts[metric]++ == 0 || value > of->max) {
                of->max = value;
                of->max_rank = rank->rank;
            }
            sums[metric] += value;
        }
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        spread[metric].mean = counts[metric] ? (double)sums[metric] / counts[metric] : 0;
}

static int compare_groups(const struct view *view, uint32_t a, uint32_t b) {
    const int order = COMPARE(cell_of(view, a)->allocation, cell_of(view, b)->allocation);
    if (order != 0 && view->dimensions & DIMENSION(ALLOCATION))
        return order;
    const struct row_key a_key = key_of(view, a);
    const struct row_key b_key = key_of(view, b);
    return memcmp(&a_key, &b_key, sizeof a_key);
}

static int compare_cells(const void *left, const void *right, void *context) {
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    const int order = compare_groups(context, a, b);
    return order ? order : COMPARE(cell_of(context, a)->rank, cell_of(context, b)->rank);
}

static int compare_in(const struct view *view, enum dimension dimension, const struct row_key *a,
                      const struct row_key *b) {
    const struct profile *const profile = view->profile;
    switch (dimension) {
    case BY_ALLOCATION:
        return profile_compare(profile, TABLE_ALLOCATIONS, a->cell.allocation, b->cell.allocation);
    case BY_INSTANCE:
        return profile_compare(profile, TABLE_INSTANCES, a->cell.instance, b->cell.instance);
    case BY_REGION:
        return profile_compare(profile, TABLE_REGIONS, a->cell.region, b->cell.region);
    case BY_KERNEL:
        return profile_compare(profile, TABLE_STRINGS, a->cell.kernel, b->cell.kernel);
    case BY_STACK:
        return profile_compare(profile, TABLE_STACKS, a->cell.stack, b->cell.stack);
    case BY_LINE:
        return profile_compare(profile, TABLE_STRINGS, a->line, b->line);
    case BY_CAUSE:
        return COMPARE(a->cell.cause, b->cell.cause);
    case BY_DEVICE:
        return profile_compare(profile, TABLE_DEVICES, a->cell.device, b->cell.device);
    case BY_RANK:
        return COMPARE(a->cell.rank, b->cell.rank);
    default:
        return COMPARE(a->cell.thread, b->cell.thread);
    }
}

static uint32_t site_of(const struct view *view, const struct row_key *key) {
    const struct allocation *const allocation =
        profile_key(view->profile, TABLE_ALLOCATIONS, key->cell.allocation);
    return allocation && view->options.order == ORDER_BY_SITE ? allocation->site : 0;
}

static int compare_names(const void *left, const void *right, void *context) {
    const struct view *const view = context;
    const struct view_row *const a = left;
    const struct view_row *const b = right;

    const struct row_key a_key = key_of(view, view->cells.items[a->first]);
    const struct row_key b_key = key_of(view, view->cells.items[b->first]);
    int order =
        profile_compare(view->profile, TABLE_STRINGS, site_of(view, &a_key), site_of(view, &b_key));
    for (size_t i = 0; order == 0 && i < view->options.by_count; i++)
        order = compare_in(view, view->options.by[i], &a_key, &b_key);
    return order ? order : compare_in(view, BY_ALLOCATION, &a_key, &b_key);
}

static int compare_weights(const void *left, const void *right, void *context) {
    (void)context;
    const struct view_row *const a = left;
    const struct view_row *const b = right;
    if (a->weight != b->weight)
        return COMPARE(b->weight, a->weight);
    return a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                    : COMPARE(a->place_by_name, b->place_by_name);
}

static void add_line(struct view *view, uint32_t stack) {
    const struct frame *const site =
        stack_frame(view->profile, stack_from_site(view->profile, stack));
    map_put_number(&view->lines, stack, site->location);
    if (site->inference == UM_INFERRED_FROM_SAMPLES)
        map_put_number(&view->inferred_lines, site->location, true);
}

static void select_times(struct view *view, struct selection *selection, uint32_t id) {
    const struct cell *const cell = cell_of(view, id);
    if (!is_rank_selected(view, cell->rank) || !selection_has_code(selection, cell))
        return;
    view->has_selected_code = true;
    struct cell_values values;
    profile_values(view->profile, view->table, id, &values);
    const struct region *const region = profile_key(view->profile, TABLE_REGIONS, cell->region);
    const bool is_outermost =
        region && (region->parent == 0 || !selection_has_region(selection, region->parent));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (view->totals.measured & KERNEL_TIMES & 1U << metric)
            view->totals.value[metric] += values.value[metric];
        if (is_outermost && REGION_TIMES >> metric & 1)
            view->outermost.value[metric] += values.value[metric];
    }
    const bool is_of_kernels = values.value[METRIC_LAUNCHES] > 0;
    if (view->times & (is_of_kernels ? KERNEL_TIMES : REGION_TIMES))
        VECTOR_PUSH(&view->cells, id);
}

static void select_cells(struct view *view) {
    struct selection selection = {view->profile, view->run, view->options.filters, {0}, {0}};
    uint32_t only_allocation = 0;
    view->has_one_allocation = view->options.filters.allocation != NULL;
    for (uint32_t id = 1; id <= profile_count(view->profile, view->table); id++) {
        const struct cell *const cell = cell_of(view, id);
        if (cell->allocation == 0)
            select_times(view, &selection, id);
        if (cell->allocation == 0 || !selection_has(&selection, cell))
            continue;
        VECTOR_PUSH(&view->cells, id);
        view->has_one_allocation &= only_allocation == 0 || only_allocation == cell->allocation;
        only_allocation = cell->allocation;
        if (view->dimensions & DIMENSION(LINE) && cell->stack &&
            !map_get(&view->lines, cell->stack).number)
            add_line(view, cell->stack);
    }
    selection_finish(&selection);

    for (size_t i = 0; i < view->cells.count; i++) {
        if (cell_of(view, view->cells.items[i])->allocation)
            add_cell(view, view->cells.items[i], view->has_one_allocation, &view->totals);
    }
    view->totals.measured &= ~(uint32_t)REGION_TIMES;
    forget_empty_bounds(&view->totals);
}

static uint64_t weight_of_allocation(const struct view *view, const struct cell *cell) {
    if (view->options.order != ORDER_BY_INSTANCES && view->dimensions & DIMENSION(INSTANCE) &&
        cell->instance) {
        struct instance_values instance;
        profile_values(view->profile, TABLE_INSTANCES, cell->instance, &instance);
        return view->options.order == ORDER_BY_SIZE ? instance.size_bytes : ~instance.address;
    }
    struct allocation_values values;
    profile_values(view->profile, TABLE_ALLOCATIONS, cell->allocation, &values);
    return view->options.order == ORDER_BY_SIZE ? values.size_bytes : values.instances;
}

static uint64_t weight_of(const struct view *view, const struct cell *cell,
                          const struct metrics *metrics) {
    if (view->options.order == ORDER_BY_NAME || view->options.order == ORDER_BY_SITE)
        return 0;
    if (view->options.order != ORDER_BY_METRIC && view->dimensions & DIMENSION(ALLOCATION))
        return weight_of_allocation(view, cell);
    if (view->options.sort < METRIC_COUNT)
        return metrics->value[view->options.sort];
    /* Rows that cost no time still come before those where nothing happened. */
    return time_lost(metrics) + (metrics_bytes_moved(metrics) > 0) + metrics_have_traffic(metrics);
}

static void group_rows(struct view *view) {
    const uint32_t listings = DIMENSION(ALLOCATION) | DIMENSION(INSTANCE) | DIMENSION(RANK);
    VECTOR_SORT(&view->cells, compare_cells, view);
    const uint32_t *const cells = view->cells.items;
    for (uint32_t first = 0, next; first < view->cells.count; first = next) {
        for (next = first + 1;
             next < view->cells.count && compare_groups(view, cells[first], cells[next]) == 0;)
            next++;
        const struct metrics metrics = sum_cells(view, first, next - first);
        const bool has_run = metrics.value[METRIC_LAUNCHES] + metrics.value[METRIC_ENTRIES] > 0;
        if (has_run || metrics_have_traffic(&metrics) || (view->dimensions & ~listings) == 0)
            VECTOR_PUSH(&view->rows,
                        (struct view_row){first, next - first,
                                          weight_of(view, cell_of(view, cells[first]), &metrics),
                                          .time_ns = MAX(metrics.value[METRIC_GPU_TIME_NS],
                                                         metrics.value[METRIC_WALL_NS]) +
                                                     metrics.value[METRIC_IN_PLACE_NS]});
    }
    /* Names are slow to compare, but usually in order already. */
    VECTOR_SORT(&view->rows, compare_names, view);
    for (uint32_t i = 0; i < view->rows.count; i++)
        view->rows.items[i].place_by_name = i;
    VECTOR_SORT(&view->rows, compare_weights, NULL);
}

/* Chooses which times the view can show. No time belongs to an allocation, and a region's time
 * belongs to no kernel or GPU. */
static void choose_times(struct view *view) {
    const struct filters *const filters = &view->options.filters;
    uint32_t times = filters->allocation ? 0 : view->run->measured_times & CODE_TIMES;
    if (filters->kernel || filters->devices || !(view->profile->dimensions & DIMENSION(REGION)))
        times &= KERNEL_TIMES;
    view->totals.measured |= times & KERNEL_TIMES;
    view->outermost.measured = times & REGION_TIMES;
    view->times = view->dimensions == DIMENSION(REGION) ? times
                  : view->dimensions == DIMENSION(KERNEL) || view->options.has_times
                      ? times & KERNEL_TIMES
                      : 0;
}

void view_init(struct view *view, const struct profile *profile, const struct run *run,
               const struct view_options *options) {
    const bool fits_rank_cells =
        (view_dimensions(options) & ~(DIMENSION(ALLOCATION) | DIMENSION(RANK))) == 0;
    const bool keeps_ranks = profile->dimensions & DIMENSION(RANK);
    *view =
        (struct view){.profile = profile,
                      .run = run,
                      .options = *options,
                      .dimensions = grouping_of(options),
                      .table = !keeps_ranks && fits_rank_cells ? TABLE_RANK_CELLS : TABLE_CELLS};
    size_t ranks = 0;
    for (size_t i = 0; i < run->ranks.count; i++) {
        if (is_rank_selected(view, run->ranks.items[i].rank)) {
            view->totals.measured |= run->ranks.items[i].measured;
            ranks++;
        }
    }
    view->has_spread = ranks > 1 && (keeps_ranks || fits_rank_cells) &&
                       !(view->dimensions & (DIMENSION(RANK) | DIMENSION(INSTANCE)));
    choose_times(view);
    select_cells(view);
    group_rows(view);
}

void view_finish(struct view *view) {
    free(view->cells.items);
    free(view->rows.items);
    map_finish(&view->lines);
    map_finish(&view->inferred_lines);
    *view = (struct view){0};
}
