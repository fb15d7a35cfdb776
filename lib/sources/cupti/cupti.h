/* What the CUDA driver does, through CUPTI. */
#ifndef UM_CUPTI_CUPTI_H
#define UM_CUPTI_CUPTI_H

#include "lib/sources/source.h"

extern const struct um_source um_cupti_source;

/* From InitializeInjection, once. */
void um_cupti_attach(void);

/* Has CUPTI hand over its complete records, if it is attached. Call it outside um_enter. */
void um_cupti_flush(void);

#endif
