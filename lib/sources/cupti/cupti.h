/* The link to CUPTI, which the driver makes by calling InitializeInjection. */
#ifndef UM_CUPTI_CUPTI_H
#define UM_CUPTI_CUPTI_H

#include <stdbool.h>

bool um_cupti_has_context(void);

/* Both do nothing where CUPTI is not attached. Call them outside um_enter. */

/* Has CUPTI hand over its complete records. */
void um_cupti_flush(void);

/* Takes the last records; after that, CUPTI is not called again. */
void um_cupti_finish(void);

#endif
