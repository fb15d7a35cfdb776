/* A profile's cells, filtered and grouped into sorted rows. A row's figures are summed when asked
 * for, so that a million rows take little memory. */
#ifndef UM_MODEL_VIEW_H
#define UM_MODEL_VIEW_H

#include "analyze/model/selection.h"

/* The last two are those of a row's allocation. */
enum row_order {
    ORDER_BY_METRIC,
    ORDER_BY_SIZE,
    ORDER_BY_INSTANCES,
    ORDER_BY_ADDRESS,
    ORDER_BY_SITE,
    ORDER_BY_NAME
};

struct view_options {
    enum dimension by[DIMENSION_COUNT];
    size_t by_count;
    struct filters filters;
    enum metric sort; /* METRIC_COUNT: by the time lost, then by bytes */
    enum row_order order;
    bool has_times; /* even by region and kernel together */
};

struct view_row {
    uint32_t first; /* in view.cells */
    uint32_t count;
    uint64_t weight;
    uint64_t time_ns; /* of its kernels or its region, which orders rows of equal weight */
    uint32_t place_by_name;
};

struct view {
    const struct profile *profile;
    const struct run *run;
    struct view_options options;
    uint32_t dimensions;
    enum table table;
    VECTOR(uint32_t) cells;
    VECTOR(struct view_row) rows;
    struct metrics totals;
    uint32_t times;            /* those of CODE_TIMES that its rows have */
    struct metrics outermost;  /* REGION_TIMES of the outermost selected regions */
    bool has_selected_code;    /* some kernel or region ran that the filters select */
    struct map lines;          /* stack -> the location of its site */
    struct map inferred_lines; /* those locations that samples gave some of their figures */
    bool has_one_allocation;   /* the filters leave one, whose row the totals then equal */

    bool has_spread; /* rows merge several ranks, and their shares are known */
};

/* Dimensions that the view is not by are 0. A view by instance is also by allocation. */
struct row_key {
    struct cell cell;
    uint32_t line; /* a string */
};

struct spread {
    uint64_t min, max;
    double mean;
    uint32_t max_rank; /* the lowest that has the maximum */
};

/* What a profile must keep for these options. */
uint32_t view_dimensions(const struct view_options *options);

bool view_is_by_allocation(const struct view_options *options);

void view_init(struct view *view, const struct profile *profile, const struct run *run,
               const struct view_options *options);
void view_finish(struct view *view);

struct row_key view_key(const struct view *view, size_t row);
struct metrics view_metrics(const struct view *view, size_t row);

/* The share of the totals that view.cells.items[index] holds. */
struct metrics view_cell_metrics(const struct view *view, size_t index);

/* Over the selected ranks that measured each metric; a rank without the row counts as 0. */
void view_spread(const struct view *view, size_t row, struct spread spread[METRIC_COUNT]);

/* Stall and throttle time, or the copy time where that is larger. */
uint64_t time_lost(const struct metrics *metrics);

#endif
