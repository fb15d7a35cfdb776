/* The filters that apply to a profile's cells. */
#ifndef UM_MODEL_SELECTION_H
#define UM_MODEL_SELECTION_H

#include "analyze/base/buffer.h"
#include "analyze/model/run.h"

/* Globs and number lists; NULL selects everything. */
struct filters {
    const char *allocation;
    const char *region;
    const char *kernel;
    const char *ranks;
    const char *devices;
    uint64_t from_ns, to_ns; /* since each process began; applied while the events are read */
};

uint32_t filters_dimensions(const struct filters *filters);

/* As the options that would set them. */
void buffer_add_filters(struct buffer *out, const struct filters *filters);

static inline bool filters_limit_time(const struct filters *filters) {
    return filters->from_ns != 0 || filters->to_ns != UINT64_MAX;
}

static inline bool filters_are_set(const struct filters *filters) {
    return filters_dimensions(filters) || filters_limit_time(filters);
}

struct selection {
    const struct profile *profile;
    const struct run *run; /* needed only for a device filter */
    struct filters filters;
    struct map regions; /* verdicts so far */
    struct map kernels;
};

bool selection_has_allocation(const struct selection *selection, uint32_t allocation);
bool selection_has_region(struct selection *selection, uint32_t region);
/* Looks at the region, the kernel and the device alone. */
bool selection_has_code(struct selection *selection, const struct cell *cell);
bool selection_has(struct selection *selection, const struct cell *cell);
void selection_finish(struct selection *selection);

/* Appends a region's names, outermost first. */
void buffer_add_region_path(struct buffer *out, const struct profile *profile, uint32_t region,
                            const char *separator);

#endif
