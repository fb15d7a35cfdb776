/* Explicit copies, such as cudaMemcpy's. */
#ifndef UM_ATTRIBUTE_COPIES_H
#define UM_ATTRIBUTE_COPIES_H

#include "analyze/attribute/scene.h"

void apply_copy(struct scene *scene, const struct um_operation *record);

#endif
