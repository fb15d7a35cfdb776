/* A profile as a file. Equal profiles give equal bytes. See docs/dev/log-format.md. */
#ifndef UM_MODEL_SUMMARY_H
#define UM_MODEL_SUMMARY_H

#include "analyze/base/failure.h"
#include "analyze/model/profile.h"

#include <stdio.h>

/* What `--format summary` keeps. Ranks are kept for each allocation only. */
#define SUMMARY_DIMENSIONS                                                              \
    (DIMENSION(ALLOCATION) | DIMENSION(REGION) | DIMENSION(KERNEL) | DIMENSION(STACK) | \
     DIMENSION(LINE) | DIMENSION(CAUSE) | DIMENSION(DEVICE))

enum { SUMMARY_VERSION = 2 };

void summary_write(FILE *out, const struct profile *profile);

/* Adds the file to the profile. A damaged one is refused. The failure does not name the file. */
bool summary_read(struct profile *profile, int file, struct failure *failure);

#endif
