/* Samples of where system-allocated memory lives. They stay apart from counted migrations. */
#ifndef UM_ATTRIBUTE_RESIDENCY_H
#define UM_ATTRIBUTE_RESIDENCY_H

#include "analyze/attribute/scene.h"

/* When the last two sweeps of samples were taken. Zeroed is none. */
struct sweeps {
    uint64_t time, previous_time;
};

void apply_residency(struct scene *scene, struct sweeps *sweeps, const struct um_event *event);

#endif
