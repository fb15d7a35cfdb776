/* What faults on either side have in common. */
#ifndef UM_ATTRIBUTE_ACCESS_H
#define UM_ATTRIBUTE_ACCESS_H

#include "analyze/attribute/scene.h"

/* Call it while scene->owners holds the page. Returns whether this was a write under ReadMostly. */
bool count_access(struct scene *scene, struct instance *owner, struct origin origin, enum side side,
                  uint32_t access, uint64_t address);

void observe_fault(const struct scene *scene, enum observation_kind kind,
                   const struct instance *owner, struct origin origin,
                   const struct um_event *event);

#endif
