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

/* A flame graph has no other room to say what it shows. */
static void descend_run(struct walk *walk, const struct report *report) {
    struct buffer name = {0};
    buffer_add_program(&name, &report->run);
    buffer_add_caveats(&name, report);
    descend(walk, name.data, NULL, 0);
    buffer_finish(&name);
}

static void add_row(struct walk walk, size_t row) {
    const struct row_key key = view_key(walk.view, row);
    for (size_t i = 0; i < walk.view->options.by_count; i++)
        descend_in(&walk, &key, i);
    if (walk.step == 0)
        descend(&walk, "(unattributed)", NULL, 0);
    struct metrics *sum = map_get(&walk.tree->figures, walk.step).pointer;
    if (!sum) {
        sum = allocate(1, sizeof *sum);
        map_put_pointer(&walk.tree->figures, walk.step, sum);
    }
    const struct view_row *const cells = &walk.view->rows.items[row];
    for (size_t i = cells->first; i < cells->first + cells->count; i++) {
        const struct metrics part = view_cell_metrics(walk.view, i);
        metrics_add(sum, &part);
    }
}

void path_tree_init(struct path_tree *tree, const struct report *report, enum path_style style) {
    *tree = (struct path_tree){.steps.key_size = sizeof(struct path_step)};
    enum dimension by[DIMENSION_COUNT];
    struct view view;
    report_view_by(&view, report, by, choose_levels(&report->view, style, by));
    struct walk walk = {tree, &view, style, 0};
    if (style != PATHS_OF_REGIONS)
        descend_run(&walk, report);
    for (size_t row = 0; row < view.rows.count; row++)
        add_row(walk, row);
    /* Readers refuse a tree without nodes. */
    if (interner_count(&tree->steps) == 0)
        descend(&walk, "(no region)", NULL, 0);
    view_finish(&view);
}

void path_tree_finish(struct path_tree *tree) {
    interner_finish(&tree->strings);
    interner_finish(&tree->steps);
    map_finish_with(&tree->figures, free);
}

enum metric first_nonzero_metric(const struct metrics *totals) {
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric != METRIC_ROUND_TRIPS && is_measured(totals, metric) &&
            totals->value[metric] > 0)
            return metric;
    }
    return METRIC_COUNT;
}
