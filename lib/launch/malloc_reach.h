#ifndef UM_LAUNCH_MALLOC_REACH_H
#define UM_LAUNCH_MALLOC_REACH_H

#include <stdbool.h>

/* Whether this node's GPUs can use malloc memory, through ATS or HMM. False if that is unknown. */
bool um_gpu_reaches_malloc(void);

#endif
