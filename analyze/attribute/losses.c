#include "analyze/attribute/losses.h"

/* A clock's jitter or a descheduled thread can fake a gap now and then. A real loss leaves many. */
enum { MIGRATIONS_FOR_EACH_GAP = 1000 };

/* Whether the log must hold every move of this array. Linux moves and drops malloc memory without
 * a record. And where allocations were not recorded, an address may have been reused, unless the
 * log at least has the allocating calls. */
static bool is_history_whole(const struct catalog *catalog, const struct instance *root) {
    return root->kind == KIND_INFERRED ? catalog->first_allocation != 0 : !is_host_kind(root->kind);
}

/* Under ReadMostly a copy is dropped with no record, and nsys does not show advice. A late record
 * of a freed array can also pass for one of the next array at its address. */
static bool may_repeat_moves(const struct losses *losses, const struct catalog *catalog,
                             const struct instance *root) {
    return losses->has_advice || catalog->process_key.origin == UM_ORIGIN_NSYS ||
           root->kind == KIND_INFERRED || root->is_pooled || root->follows_free;
}

void losses_weigh_gap(struct losses *losses, const struct catalog *catalog,
                      const struct instance *root, enum gap gap) {
    if (losses->is_resting || !is_history_whole(catalog, root) ||
        (gap == GAP_UNLESS_ADVISED && may_repeat_moves(losses, catalog, root)))
        return;
    losses->gaps += losses->last_gap != losses->migrations;
    losses->last_gap = losses->migrations;
}

bool losses_are_proven(const struct losses *losses) {
    return losses->gaps > losses->migrations / MIGRATIONS_FOR_EACH_GAP;
}
