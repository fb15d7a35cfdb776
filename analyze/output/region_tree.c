#include "analyze/output/region_tree.h"

#include <stdlib.h>

/* Rows come costliest first, so creating nodes on demand also sorts siblings. */
static struct region_node *add_to_path(struct map *nodes, struct region_node *root,
                                       const struct view *view, uint32_t region, size_t row,
                                       const struct metrics *metrics) {
    const struct region *const key = profile_key(view->profile, TABLE_REGIONS, region);
    struct region_node *const parent =
        key && key->parent ? add_to_path(nodes, root, view, key->parent, row, metrics) : root;
    struct region_node *node = map_get(nodes, region).pointer;
    if (!node) {
        node = allocate(1, sizeof *node);
        *node = (struct region_node){.region = region,
                                     .depth = parent == root ? 0 : parent->depth + 1,
                                     .first_row = row,
                                     .exclusive.measured = view->totals.measured};
        map_put_pointer(nodes, region, node);
        VECTOR_PUSH(&parent->children, node);
    }
    metrics_add(&node->inclusive, metrics);
    return node;
}

static void flatten(struct region_tree *tree, const struct region_node *parent) {
    for (size_t i = 0; i < parent->children.count; i++) {
        VECTOR_PUSH(&tree->nodes, parent->children.items[i]);
        flatten(tree, parent->children.items[i]);
    }
}

void region_tree_init(struct region_tree *tree, const struct view *view) {
    struct region_node root = {0};
    struct map nodes = {0};
    for (size_t row = 0; row < view->rows.count; row++) {
        const struct metrics metrics = view_metrics(view, row);
        struct region_node *const node =
            add_to_path(&nodes, &root, view, view_key(view, row).cell.region, row, &metrics);
        metrics_add(&node->exclusive, &metrics);
        VECTOR_PUSH(&node->rows, row);
    }
    *tree = (struct region_tree){0};
    flatten(tree, &root);
    free(root.children.items);
    map_finish(&nodes);
}

void region_tree_finish(struct region_tree *tree) {
    for (size_t i = 0; i < tree->nodes.count; i++) {
        free(tree->nodes.items[i]->rows.items);
        free(tree->nodes.items[i]->children.items);
        free(tree->nodes.items[i]);
    }
    free(tree->nodes.items);
    *tree = (struct region_tree){0};
}
