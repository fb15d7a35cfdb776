/* What kernels were passed, and what that shows of their use of host memory. */
#ifndef UM_ATTRIBUTE_IN_PLACE_H
#define UM_ATTRIBUTE_IN_PLACE_H

#include "analyze/attribute/scene.h"

struct remote_array {
    struct instance *array;
    struct placement *placement;
    uint64_t crossing_ns;
};

enum { RECENT_ENDS = 8 };

/* Zeroed, with the scene set, is ready. */
struct in_place {
    struct scene *scene;
    uint64_t host_busy_ns; /* so far, outside launches and waits */
    uint64_t last_launch, operations, ends[RECENT_ENDS];
    uint32_t last_name; /* of the last scanned kernel */
    uint64_t last_end;
    /* Of the kernel at hand. */
    uint64_t twin_end; /* of the launch before it, if of the same kernel; else UINT64_MAX */
    VECTOR(struct instance *) managed; /* roots */
    VECTOR(struct remote_array) remote;
    struct map pools;
};

void in_place_finish(struct in_place *in_place);

/* For an operation that has just begun. `launch` is its token. */
void in_place_see_operation(struct in_place *in_place, const struct um_event *event,
                            uint64_t launch);

#endif
