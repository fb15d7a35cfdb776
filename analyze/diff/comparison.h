/* Pairs the rows of two runs, by names that survive a rebuild. */
#ifndef UM_DIFF_COMPARISON_H
#define UM_DIFF_COMPARISON_H

#include "analyze/diff/array_pairs.h"
#include "analyze/model/view.h"

enum change { CHANGE_NONE, CHANGE_CHANGED, CHANGE_NEW, CHANGE_VANISHED };

struct compared_row {
    bool is_in[SIDE_COUNT];
    size_t row[SIDE_COUNT]; /* its row in each view; any one, if several share an identity */
    struct metrics metrics[SIDE_COUNT];
    uint64_t weight; /* the larger of its two weights, unless the views are sorted by a metric */
    const char *identity;
};

struct comparison {
    struct interner identities;
    VECTOR(struct compared_row) rows; /* the largest change first */
};

/* The views have the same options, and are by allocation, region or kernel. */
void comparison_init(struct comparison *comparison, const struct view *const views[SIDE_COUNT],
                     const struct array_pairs *arrays);
void comparison_finish(struct comparison *comparison);

/* Times differ in every run, so a small difference is no change. */
bool has_changed(enum metric metric, uint64_t before, uint64_t after);

/* Judges a row by the set of metrics in `shown`. */
enum change change_of(const struct compared_row *row, uint32_t shown);

#endif
