/* Nsight Systems exports: what the host threads did. */
#ifndef UM_INPUT_IMPORT_NSYS_HOST_H
#define UM_INPUT_IMPORT_NSYS_HOST_H

#include "analyze/input/import/nsys_openacc.h"

/* API calls with their call chains, NVTX events, thread names and ranks. */
void nsys_import_host(struct importer *importer, struct nsys_frames *frames,
                      const struct nsys_constructs *constructs);

#endif
