#include "analyze/output/paths/path_tree.h"

#include "analyze/base/strings.h"
#include "analyze/model/site.h"
#include "analyze/output/report/labels.h"

#include <stdlib.h>

struct walk {
    struct path_tree *tree;
    const struct view *view;
    enum path_style style;
    uint32_t step;
    bool takes_times; /* and no traffic */
};

static void descend(struct walk *walk, const char *name, const char *file, uint32_t line) {
    struct interner *const strings = &walk->tree->strings;
    struct path_step step = {walk->step, interner_add(strings, name), 0, 0};
    if (walk->style == PATHS_OF_LINES && file) {
        step.file = interner_add(strings, file);
        step.line = line;
    }
    walk->step = interner_add(&walk->tree->steps, &step);
}

static void descend_regions(struct walk *walk, uint32_t id) {
    const struct region *const region = profile_key(walk->view->profile, TABLE_REGIONS, id);
    if (!region)
        return;
    descend_regions(walk, region->parent);
    descend(walk, profile_string(walk->view->profile, region->name), NULL, 0);
}

static void descend_frames(struct walk *walk, uint32_t stack) {
    const struct profile *const profile = walk->view->profile;
    if (stack == 0)
        return;
    descend_frames(walk, stack_caller(profile, stack));
    const struct frame *const frame = stack_frame(profile, stack);
    struct buffer name = {0};
    buffer_add(&name, frame_name(profile, frame));
    if (inference_mark(frame))
        buffer_printf(&name, " (%s)", inference_mark(frame));
    descend(walk, buffer_string(&name), profile_string(profile, frame->file), frame->line);
    buffer_finish(&name);
}

static void descend_in(struct walk *walk, const struct row_key *key, size_t position) {
    const enum dimension by = walk->view->options.by[position];
    if (by == BY_REGION && key->cell.region == 0 && walk->style == PATHS_OF_REGIONS) {
        descend(walk, "(no region)", NULL, 0);
    } else if (by == BY_REGION) {
        descend_regions(walk, key->cell.region);
    } else if (by == BY_STACK) {
        descend_frames(walk, key->cell.stack);
    } else if (by != BY_KERNEL || key->cell.kernel) {
        struct buffer label = {0};
        if (by == BY_DEVICE || by == BY_RANK || by == BY_THREAD)
            buffer_printf(&label, "%s ", dimension_name(by));
        buffer_add_label(&label, walk->view, key, by);
        const struct instance_key *const instance =
            profile_key(walk->view->profile, TABLE_INSTANCES, key->cell.instance);
        if (by == BY_INSTANCE && instance)
            buffer_printf(&label, " [%u]", instance->number);
        descend(walk, label.data, NULL, 0);
        buffer_finish(&label);
    }
}

static size_t choose_levels(const struct view *asked, enum path_style style, enum dimension *by) {
    size_t count = 0;
    if (asked->dimensions == DIMENSION(ALLOCATION)) {
        by[count++] = BY_REGION;
        if (style != PATHS_OF_REGIONS) {
            by[count++] = BY_STACK;
            by[count++] = BY_KERNEL;
        }
    }
    for (size_t i = 0; i < asked->options.by_count; i++) {
        if (asked->options.by[i] != BY_ALLOCATION && asked->options.by[i] != BY_INSTANCE)
            by[count++] = asked->options.by[i];
    }
    if (asked->dimensions & DIMENSION(ALLOCATION) || style != PATHS_OF_REGIONS)
        by[count++] = asked->dimensions & DIMENSION(INSTANCE) ? BY_INSTANCE : BY_ALLOCATION;
    return count;
}

/* The root is named after the run and its caveats, as a flame graph has no other room for them. */
static void descend_run(struct walk *walk, const struct report *report) {
    struct buffer name = {0};
    buffer_add_program(&name, &report->run);
    buffer_add_caveats(&name, report);
    descend(walk, name.data, NULL, 0);
    buffer_finish(&name);
}

static void add_row(struct walk walk, size_t row) {
    const struct row_key key = view_key(walk.view, row);
    struct metrics figures = {0};
    const struct view_row *const cells = &walk.view->rows.items[row];
    for (size_t i = cells->first; i < cells->first + cells->count; i++) {
        const struct cell *const cell =
            profile_key(walk.view->profile, walk.view->table, walk.view->cells.items[i]);
        const struct metrics part = view_cell_metrics(walk.view, i);
        if (walk.takes_times == (cell->allocation == 0))
            metrics_add(&figures, &part);
    }
    if (figures.measured == 0 && (walk.takes_times || walk.view->times))
        return;
    for (size_t i = 0; i < walk.view->options.by_count; i++)
        descend_in(&walk, &key, i);
    if (walk.step == 0)
        descend(&walk, "(unattributed)", NULL, 0);
    metrics_add(map_ensure(&walk.tree->figures, walk.step, sizeof figures), &figures);
    walk.tree->measured |= walk.takes_times ? figures.measured & CODE_TIMES : 0;
}

static void add_rows(struct walk walk, const struct report *report,
                     const struct view_options *options) {
    struct view view;
    view_init(&view, report->profile, &report->run, options);
    walk.view = &view;
    for (size_t row = 0; row < view.rows.count; row++)
        add_row(walk, row);
    walk.tree->measured |= walk.takes_times ? view.times & KERNEL_TIMES : 0;
    view_finish(&view);
}

/* Times belong to no array, so their paths end at the region or the kernel. */
void path_tree_init(struct path_tree *tree, const struct report *report, enum path_style style) {
    *tree = (struct path_tree){.steps.key_size = sizeof(struct path_step),
                               .measured = report->view.totals.measured & ~(uint32_t)ALL_TIMES};
    struct walk walk = {tree, NULL, style, 0, false};
    if (style != PATHS_OF_REGIONS)
        descend_run(&walk, report);
    struct view_options options = report->view.options;
    options.by_count = choose_levels(&report->view, style, options.by);
    add_rows(walk, report, &options);
    const size_t levels = options.by_count;
    options.by_count = 0;
    for (size_t i = 0; i < levels; i++) {
        if (options.by[i] == BY_REGION || options.by[i] == BY_KERNEL)
            options.by[options.by_count++] = options.by[i];
    }
    options.has_times = walk.takes_times = true;
    if (options.by_count > 0)
        add_rows(walk, report, &options);
    /* Readers refuse a tree without nodes. */
    if (interner_count(&tree->steps) == 0)
        descend(&walk, "(no region)", NULL, 0);
}

void path_tree_finish(struct path_tree *tree) {
    interner_finish(&tree->strings);
    interner_finish(&tree->steps);
    map_finish_with(&tree->figures, free);
}

enum metric first_nonzero_metric(const struct metrics *totals) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric != METRIC_ROUND_TRIPS && is_traffic_metric(metric) &&
            is_measured(totals, metric) && totals->value[metric] > 0)
            return metric;
    }
    return METRIC_COUNT;
}
