/* What the probe's log says about the recording. */
#ifndef UM_CHECK_LOG_DIGEST_H
#define UM_CHECK_LOG_DIGEST_H

#include "lib/format/events.h"

#include <stdbool.h>

enum { UM_DIGEST_NOTES_MAX = 8, UM_DIGEST_LAUNCHES_MAX = 64, UM_DIGEST_TEXT_MAX = 1024 };

struct um_log_digest {
    bool is_ended;
    uint32_t counters; /* the set that CUPTI accepted */
    uint32_t refusal;  /* the last CUptiResult other than 0 from configuring */
    uint64_t records[UM_COUNTER_DTOD + 1];
    uint64_t lost, undated;
    uint64_t devices; /* a bit for each that has a UUID and a size */
    bool has_devices_from_driver;
    size_t launch_count, operation_count;
    uint32_t launches[UM_DIGEST_LAUNCHES_MAX],
        operations[UM_DIGEST_LAUNCHES_MAX]; /* correlation ids */
    char cupti_version[UM_DIGEST_TEXT_MAX], cupti_path[UM_DIGEST_TEXT_MAX];
    size_t note_count;
    char notes[UM_DIGEST_NOTES_MAX][UM_DIGEST_TEXT_MAX];
};

/* Reads the first log in a folder. False if there is none. */
bool um_log_digest_read(const char *folder, struct um_log_digest *digest);

/* Whether some GPU record has the correlation id of a launch. */
bool um_log_digest_matches_launch(const struct um_log_digest *digest);

#endif
