/* Nsight Systems exports: whether a kind of record that is absent did not happen, was not traced
 * or was not exported. */
#ifndef UM_INPUT_IMPORT_NSYS_COVERAGE_H
#define UM_INPUT_IMPORT_NSYS_COVERAGE_H

#include "analyze/input/import/nsys_capture.h"
#include "analyze/input/import/nsys_schema.h"

/* Decides what counts as measured, and adds the notes. It comes after all events and devices. */
void nsys_settle_coverage(struct importer *importer, const struct nsys_capture *capture);

#endif
