/* nvprof databases, whose rows are CUPTI's own records. */
#ifndef UM_INPUT_IMPORT_NVPROF_H
#define UM_INPUT_IMPORT_NVPROF_H

#include "analyze/input/import/importer.h"

bool nvprof_recognise(struct database *database);
struct import_session nvprof_session_of(struct database *database);
void nvprof_import(struct importer *importer);

#endif
