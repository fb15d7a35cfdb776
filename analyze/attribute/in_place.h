/* What kernels were passed, and what that shows of their use of host memory. */
#ifndef UM_ATTRIBUTE_IN_PLACE_H
#define UM_ATTRIBUTE_IN_PLACE_H

#include "analyze/attribute/scene.h"

struct remote_array {
    struct instance *array;
    struct placement *placement;
    uint64_t crossing_ns;
};

/* Zeroed, with the scene set, is ready. */
struct in_place {
    struct scene *scene;
    /* Of the kernel at hand. */
    VECTOR(struct instance *) managed; /* roots */
    VECTOR(struct remote_array) remote;
    struct map pools;
};

void in_place_finish(struct in_place *in_place);

/* For a kernel that has just begun. `launch` is its token. */
void see_passed_arrays(struct in_place *in_place, const struct um_event *kernel, uint64_t launch);

#endif
