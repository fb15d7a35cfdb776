/* Nsight Systems exports: the OpenACC directive that made a managed allocation. */
#ifndef UM_INPUT_IMPORT_NSYS_SITES_H
#define UM_INPUT_IMPORT_NSYS_SITES_H

#include "analyze/input/import/nsys_openacc.h"

/* The log's stack for each managed allocation that a directive made, by its row id. */
struct map nsys_allocation_sites(struct importer *importer, struct nsys_frames *frames,
                                 const struct nsys_constructs *constructs);

#endif
