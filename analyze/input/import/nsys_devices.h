/* Nsight Systems exports: the GPUs, and the number by which each process knew them. */
#ifndef UM_INPUT_IMPORT_NSYS_DEVICES_H
#define UM_INPUT_IMPORT_NSYS_DEVICES_H

#include "analyze/input/import/nsys_schema.h"

void nsys_import_devices(struct importer *importer);

#endif
