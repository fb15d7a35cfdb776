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

/* Ignores other events. */
void apply_mitigation(struct mitigations *mitigations, const struct um_event *event);

#endif
