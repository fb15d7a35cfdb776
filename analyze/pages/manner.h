/* How a program goes through an array: densely or sparsely, whole or in slices, and on which GPUs.
 */
#ifndef UM_PAGES_MANNER_H
#define UM_PAGES_MANNER_H

#include "analyze/pages/study.h"

/* `fit` says how its kernels' data fits the GPU. */
pattern manner_of(const struct study *study, pattern fit);

#endif
