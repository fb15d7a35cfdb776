#include "analyze/output/report/region_tree.h"

#include <stdlib.h>

static uint32_t parent_of(const struct view *view, uint32_t region) {
    const struct region *const key = profile_key(view->profile, TABLE_REGIONS, region);
    return key ? key->parent : 0;
}

/* Rows come costliest first, so creating nodes on demand also sorts siblings. */
static struct region_node *node_for(struct map *nodes, struct region_node *root,
                                    const struct view *view, uint32_t region, size_t row) {
    struct region_node *node = map_get(nodes, region).pointer;
    if (node)
        return node;
    const uint32_t outer = parent_of(view, region);
    struct region_node *const parent = outer ? node_for(nodes, root, view, outer, row) : root;
    node = allocate(1, sizeof *node);
    *node =
        (struct region_node){.region = region,
                             .depth = outer ? parent->depth + 1 : 0,
                             .first_row = row,
                             .exclusive.measured = view->totals.measured & ~(uint32_t)ALL_TIMES};
    map_put_pointer(nodes, region, node);
    VECTOR_PUSH(&parent->children, node);
    return node;
}

/* Returns how many regions of the row's path had not been seen. */
static size_t add_row(const struct map *nodes, bool *is_seen, const struct view *view, size_t row) {
    const struct metrics metrics = view_metrics(view, row);
    const uint32_t own = view_key(view, row).cell.region;
    size_t unseen = 0;
    uint32_t region = own;
    do {
        struct region_node *const node = map_get(nodes, region).pointer;
        if (node)
            metrics_add(&node->inclusive, &metrics);
        if (node && region == own) {
            metrics_add(&node->exclusive, &metrics);
            VECTOR_PUSH(&node->rows, row);
        }
        unseen += !is_seen[region];
        is_seen[region] = true;
    } while ((region = parent_of(view, region)));
    return unseen;
}

static void flatten(struct region_tree *tree, const struct region_node *parent) {
    for (size_t i = 0; i < parent->children.count; i++) {
        VECTOR_PUSH(&tree->nodes, parent->children.items[i]);
        flatten(tree, parent->children.items[i]);
    }
}

void region_tree_init(struct region_tree *tree, const struct view *view, size_t rows,
                      size_t nodes_wanted) {
    struct region_node root = {0};
    struct map nodes = {0};
    for (size_t row = 0; row < MIN(rows, view->rows.count) && nodes.count < nodes_wanted; row++)
        node_for(&nodes, &root, view, view_key(view, row).cell.region, row);
    *tree = (struct region_tree){0};
    bool *const is_seen = allocate(profile_count(view->profile, TABLE_REGIONS) + 1, sizeof(bool));
    for (size_t row = 0; row < view->rows.count; row++)
        tree->region_count += add_row(&nodes, is_seen, view, row);
    free(is_seen);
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
