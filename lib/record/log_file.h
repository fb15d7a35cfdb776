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
    const char *suffix;
    uint64_t size;
    atomic_uint progress; /* changes with every write, so that others can tell slow from stuck */
};

#define UM_NO_OUTPUT_FOLDER_TEXT \
    "cannot write a log in %s: %m. Choose another folder with -o or UMPROF_OUTPUT."

/* Makes the folder and a new file in it; never opens one that exists. `file` starts zeroed. Sets
 * errno on failure. */
bool um_log_file_init(struct um_log_file *file, const char *folder, const char *stem,
                      const char *suffix);
void um_log_file_finish(struct um_log_file *file);

/* A um_log_sink. When it fails, it warns and renames the log to say why. */
bool um_log_file_append(void *file, const uint8_t *bytes, size_t size);

/* Changes `path`. If it fails, it warns and the log stays where it is. Append nothing after it. */
bool um_log_file_move(struct um_log_file *file, const char *folder, const char *stem);

#endif
