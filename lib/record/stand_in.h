/* While a log is in the node-local folder, a placeholder file in the output folder shows that the
 * log is still to come. Only the writer's thread uses this. */
#ifndef UM_RECORD_STAND_IN_H
#define UM_RECORD_STAND_IN_H

#include "lib/format/events.h"

/* Returns its path, which the caller frees, or NULL after a warning. */
char *um_stand_in_write(const char *folder, const char *stem, const struct um_event *process,
                        const char *log_path);

#endif
