/* Where the program's name ends in a log's command, and its arguments begin. */
#ifndef UM_INPUT_LOG_PROGRAM_H
#define UM_INPUT_LOG_PROGRAM_H

#include "analyze/input/log/block_index.h"
#include "lib/format/events.h"

/* Older logs do not say. Their program ends at the first space that the paths of their binaries
 * do not show to be part of a name. The result is never longer than the command. */
uint32_t program_bytes_of(const struct um_process *process, int file,
                          const struct block_index *index);

#endif
