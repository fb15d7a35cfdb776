/* A report as a tree of named steps, for the tools that expect call paths. */
#ifndef UM_OUTPUT_PATHS_PATH_TREE_H
#define UM_OUTPUT_PATHS_PATH_TREE_H

#include "analyze/output/report/report.h"

#define CODE_DIMENSIONS \
    (DIMENSION(REGION) | DIMENSION(STACK) | DIMENSION(KERNEL) | DIMENSION(ALLOCATION))

/* name and file are ids in the tree's strings. Only frames have a file and a line. */
struct path_step {
    uint32_t parent, name, file, line;
};

struct path_tree {
    uint32_t measured; /* the metrics that its figures have */
    struct interner strings;
    struct interner steps; /* parents come before their children */
    struct map figures;    /* step -> the metrics of the paths that end there */
};

enum path_style {
    PATHS_OF_REGIONS, /* regions, then the allocation; or just what --by names */
    PATHS_OF_NAMES,   /* the run; regions, frames and kernel, or what --by names; the allocation */
    PATHS_OF_LINES,   /* the same, with the lines of one function kept apart */
};

/* Unlike a view's rows, the figures add up to the totals for counts of migrations too. */
void path_tree_init(struct path_tree *tree, const struct report *report, enum path_style style);
void path_tree_finish(struct path_tree *tree);

/* Of those that add up along a path; METRIC_COUNT where there is none. */
enum metric first_nonzero_metric(const struct metrics *totals);

static inline const struct path_step *path_step(const struct path_tree *tree, uint32_t id) {
    return interner_key(&tree->steps, id);
}

static inline const char *path_name(const struct path_tree *tree, uint32_t id) {
    return interner_key(&tree->strings, path_step(tree, id)->name);
}

/* NULL where no path ends. */
static inline const struct metrics *path_figures(const struct path_tree *tree, uint32_t id) {
    return map_get(&tree->figures, id).pointer;
}

#endif
