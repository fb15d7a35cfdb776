/* Warns of the defects in CUPTI's release notes that we cannot avoid. */
#ifndef UM_CUPTI_DEFECTS_H
#define UM_CUPTI_DEFECTS_H

#include <stdbool.h>

/* Call it before loading CUPTI, since a defect can make the loading hang. */
void um_defects_check_host(void);

void um_defects_check_version(void);

/* `capability` is 75 for compute capability 7.5. */
void um_defects_check_gpu(bool reaches_system_memory, int capability);

#endif
