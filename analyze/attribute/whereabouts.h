/* How much of an array lies in host memory that a kernel can use in place. */
#ifndef UM_ATTRIBUTE_WHEREABOUTS_H
#define UM_ATTRIBUTE_WHEREABOUTS_H

#include "analyze/attribute/scene.h"

/* The result lasts until another instance retires. Its `on_host` is up to date. NULL where the
 * instance cannot be in place. */
struct placement *find_whereabouts(struct scene *scene, struct instance *array);

#endif
