/* A view by region, as a tree with inclusive and exclusive figures. */
#ifndef UM_OUTPUT_REPORT_REGION_TREE_H
#define UM_OUTPUT_REPORT_REGION_TREE_H

#include "analyze/model/view.h"

struct region_node {
    uint32_t region; /* 0 for what lies outside every region */
    uint32_t depth;
    struct metrics inclusive;
    struct metrics exclusive;
    VECTOR(size_t) rows; /* the view's rows in this very region */
    size_t first_row;    /* the earliest of the view's rows in or under it */
    VECTOR(struct region_node *) children;
};

struct region_tree {
    VECTOR(struct region_node *) nodes; /* parents before children; siblings by first_row */
    size_t region_count;                /* with those that are left out */
};

/* The regions of the view's first `rows` rows, and those around them, with the figures of all rows.
 * Once there are `nodes_wanted` of them, no later row adds any. */
void region_tree_init(struct region_tree *tree, const struct view *view, size_t rows,
                      size_t nodes_wanted);
void region_tree_finish(struct region_tree *tree);

#endif
