/* This process's log on disk. Only the writer's thread, which has signals blocked, uses it. */
#ifndef UM_RECORD_LOG_FILE_H
#define UM_RECORD_LOG_FILE_H

#include "lib/base/descriptor.h"

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct um_log_file {
    struct um_descriptor descriptor;
    char *path;
    uint64_t size;
    atomic_uint progress; /* changes with every write, so that others can tell slow from stuck */
};

/* Each of these warns when it fails. */

/* Makes the folder and a new STEM.umlog in it; never opens a file that exists. `file` starts
 * zeroed. */
bool um_log_file_init(struct um_log_file *file, const char *folder, const char *stem);
void um_log_file_finish(struct um_log_file *file);

/* A um_log_sink. */
bool um_log_file_append(void *file, const uint8_t *bytes, size_t size);

/* If it fails, the log stays where it is. */
bool um_log_file_move(struct um_log_file *file, const char *folder, const char *stem);

#endif
