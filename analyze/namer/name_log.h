#ifndef UM_NAMER_NAME_LOG_H
#define UM_NAMER_NAME_LOG_H

#include "analyze/namer/extension.h"

/* Adds the names of the log's addresses to it, and the hashes of its source files. `program` is a
 * path to the file that its process ran, and `max_size` is as for extension_write. */
bool name_log(struct extension *log, const char *path, const char *program, uint64_t max_size,
              struct failure *failure);

#endif
