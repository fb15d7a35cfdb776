/* Classifies the calls that cost time of their own: prefetches that move nothing, and copies
 * between pageable and managed memory. */
#ifndef UM_PAGES_CALLS_H
#define UM_PAGES_CALLS_H

#include "analyze/pages/life.h"

void settle_calls(struct life *life);

#endif
