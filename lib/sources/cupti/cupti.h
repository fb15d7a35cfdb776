/* What the CUDA driver does, through CUPTI. */
#ifndef UM_CUPTI_CUPTI_H
#define UM_CUPTI_CUPTI_H

#include "lib/sources/source.h"

extern const struct um_source um_cupti_source;

/* From InitializeInjection, once. */
void um_cupti_attach(void);

#endif
