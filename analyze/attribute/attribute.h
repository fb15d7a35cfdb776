/* One pass over one log, in time order, that gives every event its owners. */
#ifndef UM_ATTRIBUTE_ATTRIBUTE_H
#define UM_ATTRIBUTE_ATTRIBUTE_H

#include "analyze/names/options.h"

/* `path` is for notes. The failure does not name the file. */
bool attribute_log(struct profile *profile, int file, const char *path,
                   const struct attribute_options *options, struct failure *failure);

#endif
