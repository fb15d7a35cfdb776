/* Which process a log is of, without reading its events. */
#ifndef UM_FORMAT_LOG_HEAD_H
#define UM_FORMAT_LOG_HEAD_H

#include <stdbool.h>
#include <stdint.h>

#define UM_LOG_SUFFIX ".umlog"

/* A log that is written in a node-local folder has a stand-in where it is due: a log of the same
 * process that only says where it is. */
#define UM_STAND_IN_SUFFIX ".unfinished"

/* A log that can take no more bytes cannot take a note either, so its name says why. */
#define UM_DISK_FULL_SUFFIX ".disk-full" UM_LOG_SUFFIX
#define UM_WRITE_FAILED_SUFFIX ".write-failed" UM_LOG_SUFFIX

enum { UM_HEAD_TEXT_BYTES = 256 };

struct um_log_head {
    uint64_t start_time;
    uint32_t pid;
    int32_t rank;
    uint32_t ranks, launch;
    uint8_t origin;
    bool is_stand_in;
    bool has_end;
    char run[UM_HEAD_TEXT_BYTES], host[UM_HEAD_TEXT_BYTES], command[UM_HEAD_TEXT_BYTES]; /* cut */
};

/* Fails if the file is no log, or is damaged before its process record. */
bool um_log_head_read(const char *path, struct um_log_head *head);

#endif
