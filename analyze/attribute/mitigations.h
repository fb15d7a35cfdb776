/* What the driver does about thrashing: it flags pages, makes processors wait, and maps remotely.
 */
#ifndef UM_ATTRIBUTE_MITIGATIONS_H
#define UM_ATTRIBUTE_MITIGATIONS_H

#include "analyze/attribute/cpu_side.h"

/* Zeroed, with the first two set, is ready. */
struct mitigations {
    struct scene *scene;
    struct cpu_side *cpu_side;
    struct map throttled_until; /* by GPU slot; 0 is the host */
};

void mitigations_finish(struct mitigations *mitigations);

void apply_thrashing(struct mitigations *mitigations, const struct um_event *event);
void apply_throttling(struct mitigations *mitigations, const struct um_event *event);
void apply_remote_map(struct mitigations *mitigations, const struct um_event *event);

#endif
