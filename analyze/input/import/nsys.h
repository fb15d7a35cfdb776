/* Nsight Systems exports. */
#ifndef UM_INPUT_IMPORT_NSYS_H
#define UM_INPUT_IMPORT_NSYS_H

#include "analyze/input/import/importer.h"

bool nsys_recognise(struct database *database);
struct import_session nsys_session_of(struct database *database);
void nsys_import(struct importer *importer);

#endif
