/* Nsight Systems exports: when the capture ran, and as which rank. */
#ifndef UM_INPUT_IMPORT_NSYS_SESSION_H
#define UM_INPUT_IMPORT_NSYS_SESSION_H

#include "analyze/input/import/nsys_capture.h"
#include "analyze/input/import/nsys_schema.h"

/* Also sets the clock. */
struct import_session nsys_session(const struct nsys_capture *capture, struct database *database,
                                   struct import_clock *clock);

#endif
