/* Sums how long kernels and regions took, as finely as the profile keeps them apart. */
#ifndef UM_ATTRIBUTE_TIMES_H
#define UM_ATTRIBUTE_TIMES_H

#include "analyze/names/catalog.h"

/* Zeroed, with the catalog set, is ready. */
struct times {
    const struct catalog *catalog;
    struct cell cell; /* the last one, which gathers here until another comes */
    struct cell_values values;
    bool has_cell;
};

void times_add_kernel(struct times *times, struct cell code, uint64_t duration_ns);
void times_add_region(struct times *times, uint32_t region, uint64_t wall_ns);
void times_finish(struct times *times);

#endif
